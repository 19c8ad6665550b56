"""`airhockey report`: one page about a bag."""
