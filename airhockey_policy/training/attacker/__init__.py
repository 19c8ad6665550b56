"""Training the attacker, which plays a loose puck."""
