"""Pictures of the table: what they show, the live page, and the animation."""
