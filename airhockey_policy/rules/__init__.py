"""What a shot, a goal, a save and a fault are; the referee; the score."""
