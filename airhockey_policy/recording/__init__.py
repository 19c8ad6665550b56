"""Bags: writing them, reading them without ROS, and making sense of what they hold."""
