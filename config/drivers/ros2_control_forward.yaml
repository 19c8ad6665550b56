# Any ros2_control hardware, such as a gantry, through its forward controller.
# The joints are named as in the setup's robot. To change a name, copy the line into your own params_file.
/**:
  ros__parameters:
    joint_states_topic: /joint_states
    command_topic: /forward_position_controller/commands
    forward_steps: 4
