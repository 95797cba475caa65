<?xml version="1.0" encoding="UTF-8"?>
<!-- A server waits until it has discovered a client, where it would drop the reply after 0.1 s.
     This is for clients that the tests do not write, such as Nav2's lifecycle manager. -->
<profiles xmlns="http://www.eprosima.com">
  <data_writer profile_name="service">
    <qos>
      <reliability>
        <kind>RELIABLE</kind>
        <max_blocking_time><sec>10</sec></max_blocking_time>
      </reliability>
    </qos>
  </data_writer>
</profiles>
