<?xml version="1.0" encoding="UTF-8"?>
<!-- As udp.xml, on this machine only. It needs ROS_AUTOMATIC_DISCOVERY_RANGE=SYSTEM_DEFAULT,
     because LOCALHOST adds shared memory and every interface to any profile. -->
<profiles xmlns="http://www.eprosima.com">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>udp</transport_id>
      <type>UDPv4</type>
      <!-- Room for a few camera images. Linux grants at most net.core.rmem_max. -->
      <receiveBufferSize>4194304</receiveBufferSize>
      <maxInitialPeersRange>32</maxInitialPeersRange>
      <interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="udp_loopback" is_default_profile="true">
    <rtps>
      <userTransports><transport_id>udp</transport_id></userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
      <builtin>
        <discovery_config>
          <initialAnnouncements><count>20</count><period><sec>0</sec><nanosec>100000000</nanosec></period></initialAnnouncements>
          <leaseAnnouncement><sec>1</sec><nanosec>0</nanosec></leaseAnnouncement>
        </discovery_config>
        <initialPeersList>
          <locator><udpv4><address>127.0.0.1</address></udpv4></locator>
          <locator><udpv4><address>239.255.0.1</address></udpv4></locator>
        </initialPeersList>
      </builtin>
      <!-- ROS needs no lookup of types, and Fast DDS 3.2 can crash in its thread as a node starts. -->
      <propertiesPolicy><properties><property>
        <name>fastdds.type_propagation</name><value>registration_only</value>
      </property></properties></propertiesPolicy>
    </rtps>
  </participant>
</profiles>
