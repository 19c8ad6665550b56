"""Training for a real table: rehearsal with hindsight, then reinforcement on reward."""
