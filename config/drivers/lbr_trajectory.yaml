# lbr_fri_ros2_stack, through its trajectory controller.
# To change a name, copy the line into your own params_file.
/**:
  ros__parameters:
    joint_names: [lbr_A1, lbr_A2, lbr_A3, lbr_A4, lbr_A5, lbr_A6, lbr_A7]
    joint_states_topic: /lbr/joint_states
    command_topic: /lbr/joint_trajectory_controller/joint_trajectory
