"""Which nodes a mode starts, and with which parameters."""

# Tells a node that a launcher started it, so that it ends when the launcher dies.
LAUNCHER_PID = "AIRHOCKEY_LAUNCHER_PID"
