"""`airhockey test`: cases from a scenario file, run and judged."""
