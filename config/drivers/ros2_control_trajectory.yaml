# Any ros2_control hardware, such as a gantry, through its trajectory controller.
# The joints are named as in the setup's robot. To change a name, copy the line into your own params_file.
/**:
  ros__parameters:
    joint_states_topic: /joint_states
    command_topic: /joint_trajectory_controller/joint_trajectory
