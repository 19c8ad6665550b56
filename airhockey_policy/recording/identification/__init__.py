"""Measuring a table from recordings of a puck."""
