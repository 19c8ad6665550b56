"""`airhockey study robustness`: how far each policy can be pushed."""
