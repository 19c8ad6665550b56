"""The ROS 2 nodes, one to a file."""
