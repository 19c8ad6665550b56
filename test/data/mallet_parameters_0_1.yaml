# The parameters of a mallet node of release 0.1 in `robot`, as `ros2 param dump` lays them out.
/airhockey/mallet:
  ros__parameters:
    base_x: -1.51
    base_y: 0.0
    base_z: -0.1
    command_topic: /lbr/joint_trajectory_controller/joint_trajectory
    controller: trajectory
    cpu_affinity: ''
    cut_joint_states: false
    following_window_ms: 200.0
    forward_steps: 2
    homing_speed: 0.25
    joint_names: lbr_A1,lbr_A2,lbr_A3,lbr_A4,lbr_A5,lbr_A6,lbr_A7
    joint_states_topic: /lbr/joint_states
    joint_timeout_ms: 100.0
    lagging_drive: true
    lock_memory: false
    lockstep: false
    max_clock_jump_ms: 500.0
    max_following_error: 0.05
    max_mallet_error_mm: 22.0
    realtime_priority: 0
    setup: challenge
    simulated_arm: false
    speed_limit: 0.8
    speed_scale: 0.6
    stamp_commands: false
    start_type_description_service: true
    striker_length: 0.585
    target_timeout_ms: 150.0
    use_sim_time: false
