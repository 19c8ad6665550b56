"""Table geometry, shots and outcomes. NumPy only."""
