# iiwa_ros2, through its trajectory controller.
# To change a name, copy the line into your own params_file.
/**:
  ros__parameters:
    joint_names: [joint_a1, joint_a2, joint_a3, joint_a4, joint_a5, joint_a6, joint_a7]
    joint_states_topic: /joint_states
    command_topic: /iiwa_arm_controller/joint_trajectory
