"""Models, their contracts, and what turns their actions into mallet targets."""
