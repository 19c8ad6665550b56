"""The `airhockey` command."""
