# Recommended ros2_control settings for Universal_Robots_ROS2_Driver. Merge them into a copy of its
# ur_controllers.yaml. Each release ignores the name that it does not know. From Lyrical on, the
# controller is joint_trajectory_controller, as it is for `driver:=ros2_control`.
scaled_joint_trajectory_controller:
  ros__parameters:
    # Start each command from the one before. From the measured position, which lags, the motion
    # would be a sawtooth.
    open_loop_control: true  # Humble
    interpolate_from_desired_state: true  # Jazzy and later
    # Lyrical would otherwise replay the part of each message that has passed.
    allow_trajectory_replacement: false
    state_publish_rate: 2000.0  # Humble: a receipt in every cycle

# Only the manager can limit the jump after a pause of its own. Humble's cannot.
controller_manager:
  ros__parameters:
    enforce_command_limits: true
