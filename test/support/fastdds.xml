<?xml version="1.0" encoding="UTF-8"?>
<!-- Two contexts in one process talk over the transport, as two processes would. Fast DDS's short
     cut between them now and then loses an endpoint's announcement for good. -->
<dds xmlns="http://www.eprosima.com">
  <library_settings><intraprocess_delivery>OFF</intraprocess_delivery></library_settings>
</dds>
