# Recommended ros2_control settings for lbr_fri_ros2_stack. Merge them into the driver's own
# controller file. Each release ignores the name that it does not know.
# Also set `open_loop: false` in the driver's lbr_system_config.yaml, or a blocked arm goes unseen.
/**/joint_trajectory_controller:
  ros__parameters:
    # Start each command from the one before. From the measured position, which lags, the motion
    # would be a sawtooth.
    open_loop_control: true  # Humble
    interpolate_from_desired_state: true  # Jazzy and later
    # Lyrical would otherwise replay the part of each message that has passed.
    allow_trajectory_replacement: false
    state_publish_rate: 2000.0  # Humble: a receipt in every cycle
    command_interfaces: [position]

# Only the manager can limit the jump after a pause of its own. Humble's cannot.
/**/controller_manager:
  ros__parameters:
    enforce_command_limits: true
