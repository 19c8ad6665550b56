"""`airhockey place`: where to bolt an arm down, and a drawing of that."""
