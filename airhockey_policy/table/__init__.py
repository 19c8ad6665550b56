"""The table: its dimensions, its physics, and the flight of a puck on it."""
