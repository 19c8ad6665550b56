"""The page on which a person clicks the table's corners, for `airhockey calibrate`."""
