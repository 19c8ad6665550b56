# A belt gantry over a tabletop game. Its joints read zero at the middle of the goal line.
format_version: 2
table:
  length: 0.9
  width: 0.44
  goal_width: 0.14
  puck_radius: 0.025
  mallet_radius: 0.03
robot:
  kind: gantry
  base_x: -0.45
  striker_length: 0.15
  upright: true
  travel_x: [0.02, 0.45]
  travel_y: [-0.2, 0.2]
