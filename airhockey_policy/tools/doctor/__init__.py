"""`airhockey doctor`: watching a running system, and judging what was seen."""
