"""Names of the student families, importable without torch."""

FAMILIES = ("feedforward", "stack10", "k0", "k1", "k2", "k4", "gru64")
