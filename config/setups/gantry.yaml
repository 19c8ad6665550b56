# A two-axis gantry over the default table. Its joints read zero at the middle of the goal line.
format_version: 2
robot:
  kind: gantry
  base_x: -0.974
  striker_length: 0.15
  upright: true
