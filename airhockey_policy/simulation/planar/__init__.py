"""A planar simulator for training, compiled with Numba. MuJoCo stays the judge."""
