"""Kinematics, limits and supervision of the arm."""
