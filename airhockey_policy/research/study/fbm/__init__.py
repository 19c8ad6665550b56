"""FB-M beside its rivals, and the two ways in which FB fails without memory."""
