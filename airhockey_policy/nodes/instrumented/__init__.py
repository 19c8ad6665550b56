"""The control nodes with the instruments of `airhockey test` and `airhockey bench`."""
