"""Training the keeper and the attacker, on one PPO, and their export."""
