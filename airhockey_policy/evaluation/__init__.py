"""Closed-loop evaluation and its results."""
