"""An arm out of a URDF file: its chain, and the thickness of its links."""
