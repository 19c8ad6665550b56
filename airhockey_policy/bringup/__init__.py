"""Which nodes a mode starts, and with which parameters."""

# Tells a node that a launcher started it, so that it ends when the launcher dies.
LAUNCHER_PID = "AIRHOCKEY_LAUNCHER_PID"
# Tells the simulator that a recorder was started with it, so that the first shot waits for that.
WITH_RECORDER = "AIRHOCKEY_WITH_RECORDER"
