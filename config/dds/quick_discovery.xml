<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS announces a new process five times in 0.5 s, and then every 3 s. This announces for 2 s. -->
<profiles xmlns="http://www.eprosima.com">
  <participant profile_name="quick_discovery" is_default_profile="true">
    <rtps><builtin><discovery_config>
      <initialAnnouncements><count>10</count><period><sec>0</sec><nanosec>200000000</nanosec></period></initialAnnouncements>
    </discovery_config></builtin></rtps>
  </participant>
</profiles>
