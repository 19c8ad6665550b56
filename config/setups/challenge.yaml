# The Robot Air Hockey Challenge's table and arm. Every key is optional, and these are the defaults.
# Lengths are in metres. The table frame is at the centre of the surface: z up, +x away from the robot.
format_version: 2
table:
  length: 1.948         # between the end rims
  width: 1.038          # between the side rims
  goal_width: 0.25
  puck_radius: 0.03165
  mallet_radius: 0.04815
physics:                # `airhockey identify` measures these
  drag: 0.5
  dry_drag: 0.0
  rim_restitution: 0.756
  rim_glide: 0.844
  mallet_restitution: 0.434
robot:
  kind: iiwa14          # iiwa7, ur5e, gantry; or urdf, with the keys urdf, base_link and tip_link
  base_x: -1.51         # the base link's pose in the table frame
  base_y: 0.0
  base_z: -0.1
  base_yaw: 0.0         # radians
  striker_length: 0.585 # along the tip link's z axis: link 7 of an iiwa, tool0 of a UR
  tip_height: 0.0645    # of the striker's end, above the surface
  upright: false        # true for a rigid mallet: the striker is kept vertical
driver:
  kind: lbr             # iiwa_ros2, ur or ros2_control; by default the usual one of the robot
  # rate_hz: 100        # the controller manager's; by default that of the kind
  # lag_ms: 40          # by which the arm trails its commands; likewise
sensor:
  delay_ms: 0           # from the puck being somewhere to its sample arriving
