# Recommended ros2_control settings for iiwa_ros2. Merge them into the driver's own controller
# file. Each release ignores the name that it does not know.
iiwa_arm_controller:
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
controller_manager:
  ros__parameters:
    enforce_command_limits: true
    # The rest is only for controller:=forward. The driver ships no such controller.
    forward_position_controller:
      type: forward_command_controller/ForwardCommandController
forward_position_controller:
  ros__parameters:
    joints: [joint_a1, joint_a2, joint_a3, joint_a4, joint_a5, joint_a6, joint_a7]
    interface_name: position
