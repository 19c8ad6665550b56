format_version: 1
table: {length: 2.13, width: 1.07, goal_width: 0.28, puck_radius: 0.035, mallet_radius: 0.05}
physics:
  drag: 0.2
  dry_drag: 0.02
  rim_restitution: 0.85
  rim_glide: 0.75
  mallet_restitution: 0.5
robot:
  kind: urdf
  urdf: scara.urdf
  base_link: stand
  tip_link: tool
  base_x: -1.4
  base_y: 0.05
  base_z: 0.0
  base_yaw: 0.3
  striker_length: 0.12
  tip_height: 0.05
  upright: true
  acceleration_time: 0.12
  posture: [-1.2, 1.8, 0.1]
