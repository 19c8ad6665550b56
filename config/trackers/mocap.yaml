# A params_file for a rigid body named "puck" behind vrpn_mocap. Copy it and change what differs.
tracker:
  ros__parameters:
    tracker: mocap
    puck_topic: /vrpn_mocap/puck/pose
