"""Finding the puck in a camera's pictures."""
