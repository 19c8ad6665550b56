"""Training for a real table: imitation of hindsight, then reinforcement on reward."""
