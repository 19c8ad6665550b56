rosbag2_bagfile_information:
  version: 5
  storage_identifier: mcap
  duration:
    nanoseconds: 11114354839
  starting_time:
    nanoseconds_since_epoch: 1798588963134318500
  message_count: 1060
  topics_with_message_count:
  - topic_metadata:
      name: /airhockey/puck/raw
      type: geometry_msgs/msg/PoseStamped
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 154
  - topic_metadata:
      name: /airhockey/tracker/settings
      type: std_msgs/msg/String
      serialization_format: cdr
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:\n\
        \    nsec: 0\n    sec: 0\n  depth: 1\n  durability: 1\n  history: 1\n  lifespan:\n\
        \    nsec: 0\n    sec: 0\n  liveliness: 1\n  liveliness_lease_duration:\n\
        \    nsec: 0\n    sec: 0\n  reliability: 1\n"
    message_count: 1
  - topic_metadata:
      name: /airhockey/policy/settings
      type: std_msgs/msg/String
      serialization_format: cdr
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:\n\
        \    nsec: 0\n    sec: 0\n  depth: 1\n  durability: 1\n  history: 1\n  lifespan:\n\
        \    nsec: 0\n    sec: 0\n  liveliness: 1\n  liveliness_lease_duration:\n\
        \    nsec: 0\n    sec: 0\n  reliability: 1\n"
    message_count: 1
  - topic_metadata:
      name: /airhockey/mallet/settings
      type: std_msgs/msg/String
      serialization_format: cdr
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:\n\
        \    nsec: 0\n    sec: 0\n  depth: 1\n  durability: 1\n  history: 1\n  lifespan:\n\
        \    nsec: 0\n    sec: 0\n  liveliness: 1\n  liveliness_lease_duration:\n\
        \    nsec: 0\n    sec: 0\n  reliability: 1\n"
    message_count: 1
  - topic_metadata:
      name: /airhockey/simulator/settings
      type: std_msgs/msg/String
      serialization_format: cdr
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:\n\
        \    nsec: 0\n    sec: 0\n  depth: 1\n  durability: 1\n  history: 1\n  lifespan:\n\
        \    nsec: 0\n    sec: 0\n  liveliness: 1\n  liveliness_lease_duration:\n\
        \    nsec: 0\n    sec: 0\n  reliability: 1\n"
    message_count: 1
  - topic_metadata:
      name: /airhockey/tracker/calibration
      type: std_msgs/msg/String
      serialization_format: cdr
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:\n\
        \    nsec: 0\n    sec: 0\n  depth: 1\n  durability: 1\n  history: 1\n  lifespan:\n\
        \    nsec: 0\n    sec: 0\n  liveliness: 1\n  liveliness_lease_duration:\n\
        \    nsec: 0\n    sec: 0\n  reliability: 1\n"
    message_count: 1
  - topic_metadata:
      name: /airhockey/policy/contract
      type: std_msgs/msg/String
      serialization_format: cdr
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:\n\
        \    nsec: 0\n    sec: 0\n  depth: 1\n  durability: 1\n  history: 1\n  lifespan:\n\
        \    nsec: 0\n    sec: 0\n  liveliness: 1\n  liveliness_lease_duration:\n\
        \    nsec: 0\n    sec: 0\n  reliability: 1\n"
    message_count: 1
  - topic_metadata:
      name: /airhockey/policy/model
      type: std_msgs/msg/String
      serialization_format: cdr
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:\n\
        \    nsec: 0\n    sec: 0\n  depth: 1\n  durability: 1\n  history: 1\n  lifespan:\n\
        \    nsec: 0\n    sec: 0\n  liveliness: 1\n  liveliness_lease_duration:\n\
        \    nsec: 0\n    sec: 0\n  reliability: 1\n"
    message_count: 1
  - topic_metadata:
      name: /airhockey/mallet/state
      type: std_msgs/msg/String
      serialization_format: cdr
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:\n\
        \    nsec: 0\n    sec: 0\n  depth: 1\n  durability: 1\n  history: 1\n  lifespan:\n\
        \    nsec: 0\n    sec: 0\n  liveliness: 1\n  liveliness_lease_duration:\n\
        \    nsec: 0\n    sec: 0\n  reliability: 1\n"
    message_count: 4
  - topic_metadata:
      name: /airhockey/policy/attacker
      type: std_msgs/msg/String
      serialization_format: cdr
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:\n\
        \    nsec: 0\n    sec: 0\n  depth: 1\n  durability: 1\n  history: 1\n  lifespan:\n\
        \    nsec: 0\n    sec: 0\n  liveliness: 1\n  liveliness_lease_duration:\n\
        \    nsec: 0\n    sec: 0\n  reliability: 1\n"
    message_count: 0
  - topic_metadata:
      name: /airhockey/policy/activity
      type: std_msgs/msg/String
      serialization_format: cdr
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:\n\
        \    nsec: 0\n    sec: 0\n  depth: 1\n  durability: 1\n  history: 1\n  lifespan:\n\
        \    nsec: 0\n    sec: 0\n  liveliness: 1\n  liveliness_lease_duration:\n\
        \    nsec: 0\n    sec: 0\n  reliability: 1\n"
    message_count: 5
  - topic_metadata:
      name: /airhockey/joint_states
      type: sensor_msgs/msg/JointState
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 154
  - topic_metadata:
      name: /airhockey/puck
      type: geometry_msgs/msg/PoseArray
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 154
  - topic_metadata:
      name: /airhockey/puck/clean
      type: geometry_msgs/msg/PoseArray
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 154
  - topic_metadata:
      name: /airhockey/mallet/target
      type: geometry_msgs/msg/PointStamped
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 154
  - topic_metadata:
      name: /airhockey/joint_trajectory
      type: trajectory_msgs/msg/JointTrajectory
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 156
  - topic_metadata:
      name: /diagnostics
      type: diagnostic_msgs/msg/DiagnosticArray
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 54
  - topic_metadata:
      name: /parameter_events
      type: rcl_interfaces/msg/ParameterEvent
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 0
  - topic_metadata:
      name: /airhockey/policy/steps
      type: std_msgs/msg/Float64MultiArray
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 60
  - topic_metadata:
      name: /airhockey/policy/attack_steps
      type: std_msgs/msg/Float64MultiArray
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 0
  - topic_metadata:
      name: /airhockey/opponent/mallet
      type: geometry_msgs/msg/PointStamped
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 0
  - topic_metadata:
      name: /airhockey/referee
      type: std_msgs/msg/String
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 4
  compression_format: ''
  compression_mode: ''
  relative_file_paths:
  - bag_with_setup_0.mcap
  files:
  - path: bag_with_setup_0.mcap
    duration:
      nanoseconds: 11114354839
    starting_time:
      nanoseconds_since_epoch: 1798588963134318500
    message_count: 1060
