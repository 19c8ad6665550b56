# Recommended ros2_control settings for lbr_fri_ros2_stack. Merge them into the driver's own
# controller file. Each release ignores the name that it does not know.
/**/joint_trajectory_controller:
  ros__parameters:
    # Start each command from the one before. From the measured position, which lags, the motion
    # would be a sawtooth.
    open_loop_control: true  # Humble
    interpolate_from_desired_state: true  # Jazzy and later
    command_interfaces: [position]
