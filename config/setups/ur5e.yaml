# A UR5e with a rigid mallet, behind the default table. The base is ROS's base_link.
format_version: 2
robot:
  kind: ur5e
  base_x: -1.3
  base_z: 0.0
  striker_length: 0.15
  upright: true
