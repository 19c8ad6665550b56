<?xml version="1.0"?>
<?xml-model href="http://download.ros.org/schema/package_format3.xsd" schematypens="http://www.w3.org/2001/XMLSchema"?>
<package format="3">
  <name>airhockey_policy</name>
  <version>0.2.0</version>
  <description>Air-hockey defence with a robot arm that holds through tracking blackouts.</description>
  <maintainer email="maintainers@airhockey-policy.example">airhockey_policy maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>action_msgs</exec_depend>
  <exec_depend>builtin_interfaces</exec_depend>
  <exec_depend>control_msgs</exec_depend>
  <exec_depend>controller_manager_msgs</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>rosbag2_storage_mcap</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>trajectory_msgs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>

  <exec_depend>python3-bs4</exec_depend>
  <exec_depend>python3-collada</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>python3-yaml</exec_depend>
  <!-- rosdep runs `pip install -U`, which brings NumPy 2 and breaks Humble. See docs/install.md. -->
  <exec_depend condition="$ROS_DISTRO != humble">mcap-ros2-support</exec_depend>
  <exec_depend condition="$ROS_DISTRO != humble">python3-mujoco-pip</exec_depend>
  <exec_depend condition="$ROS_DISTRO != humble">python3-onnxruntime-pip</exec_depend>
  <exec_depend condition="$ROS_DISTRO != humble">python3-rosbags-pip</exec_depend>
  <exec_depend condition="$ROS_DISTRO != humble">python3-trimesh-pip</exec_depend>

  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
