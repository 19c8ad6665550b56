<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS over UDP alone: its shared memory can hold a publisher up for 333 ms when a
     program starts. It also announces itself more often than by default. -->
<profiles xmlns="http://www.eprosima.com">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>udp</transport_id>
      <type>UDPv4</type>
      <!-- Room for a few camera images. Linux grants at most net.core.rmem_max. -->
      <receiveBufferSize>4194304</receiveBufferSize>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="udp" is_default_profile="true">
    <rtps>
      <userTransports><transport_id>udp</transport_id></userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
      <builtin>
        <discovery_config>
          <initialAnnouncements><count>20</count><period><sec>0</sec><nanosec>100000000</nanosec></period></initialAnnouncements>
          <leaseAnnouncement><sec>1</sec><nanosec>0</nanosec></leaseAnnouncement>
        </discovery_config>
      </builtin>
      <!-- ROS needs no lookup of types, and Fast DDS 3.2 can crash in its thread as a node starts. -->
      <propertiesPolicy><properties><property>
        <name>fastdds.type_propagation</name><value>registration_only</value>
      </property></properties></propertiesPolicy>
    </rtps>
  </participant>
</profiles>
