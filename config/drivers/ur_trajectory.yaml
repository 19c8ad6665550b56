# Universal_Robots_ROS2_Driver, through its trajectory controller.
# The joints are named as in the setup's robot. To change a name, copy the line into your own params_file.
/**:
  ros__parameters:
    joint_states_topic: /joint_states
    command_topic: /scaled_joint_trajectory_controller/joint_trajectory
