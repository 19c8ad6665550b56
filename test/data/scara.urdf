<?xml version="1.0" encoding="UTF-8"?>
<!-- An invented arm: two turning joints and a sliding one, with fixed links and a side branch. -->
<robot name="scara">
  <link name="stand"/> <link name="column"/> <link name="upper"/> <link name="lower"/>
  <link name="quill"/> <link name="tool"/> <link name="lamp"/>
  <joint name="bolted" type="fixed">
    <parent link="stand"/> <child link="column"/> <origin xyz="0.02 0 0.3" rpy="0 0 0.1"/>
  </joint>
  <joint name="shoulder" type="revolute">
    <parent link="column"/> <child link="upper"/> <origin xyz="0 0 0.1"/> <axis xyz="0 0 1"/>
    <limit lower="-2.6" upper="2.4" velocity="4" effort="100"/>
  </joint>
  <joint name="elbow" type="revolute">
    <parent link="upper"/> <child link="lower"/>
    <origin xyz="0.45 0 0" rpy="1.5707963267948966 0 0"/> <axis xyz="0 1 0"/>
    <limit lower="-2.8" upper="2.8" velocity="5" effort="100"/>
  </joint>
  <joint name="lift" type="prismatic">
    <parent link="lower"/> <child link="quill"/> <origin xyz="0.4 -0.1 0"/> <axis xyz="0 -1 0"/>
    <limit lower="-0.1" upper="0.25" velocity="1" effort="100"/>
  </joint>
  <joint name="clamped" type="fixed">
    <parent link="quill"/> <child link="tool"/> <origin rpy="1.5707963267948966 0 0"/>
  </joint>
  <joint name="hinge" type="continuous">
    <parent link="upper"/> <child link="lamp"/>
  </joint>
  <ros2_control name="scara" type="system"/>
</robot>
