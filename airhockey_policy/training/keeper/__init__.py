"""The keeper: a linear memory that sees no joints, trained in the planar simulator."""
