"""A lab's world as one value: its table, that table's physics, its robot, driver and sensor."""

from airhockey_policy.world.reading import load_setup, shipped_setups
from airhockey_policy.world.setup import CHALLENGE, DEFAULT_SETUP, Setup

__all__ = ["CHALLENGE", "DEFAULT_SETUP", "Setup", "load_setup", "shipped_setups"]
