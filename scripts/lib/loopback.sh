# shellcheck shell=bash
# Keeps DDS on this machine and in a domain of its own, away from any real robot.

export ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST
# Above 101, a domain's ports collide with Linux's ephemeral ones.
export ROS_DOMAIN_ID=$((43 + RANDOM % 59))
# Each of these can name peers on other machines.
unset ROS_STATIC_PEERS ROS_DISCOVERY_SERVER CYCLONEDDS_URI
unset FASTDDS_DEFAULT_PROFILES_FILE FASTRTPS_DEFAULT_PROFILES_FILE
# Zenoh goes wherever its router does, so the default middleware takes its place.
[[ ${RMW_IMPLEMENTATION:-} != *zenoh* ]] || unset RMW_IMPLEMENTATION
