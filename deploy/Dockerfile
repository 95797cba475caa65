# Runs bt_executor in a container. Build it in a workspace whose src/ has bt_py and your packages.
ARG ROS_DISTRO=jazzy
FROM ros:${ROS_DISTRO}

WORKDIR /opt/robot
COPY src src
RUN apt-get update && rosdep update \
    && rosdep install --from-paths src --ignore-src -y \
    && rm -rf /var/lib/apt/lists/*
RUN . /opt/ros/${ROS_DISTRO}/setup.sh && colcon build

# The list of goals and the checkpoint must outlast the container.
ENV ROS_HOME=/var/lib/bt_py
VOLUME /var/lib/bt_py

# On SIGINT, launch stops every node in order. Without `exec`, it would never get the signal.
STOPSIGNAL SIGINT
ENTRYPOINT ["/bin/bash", "-c", "source /opt/robot/install/setup.bash && exec \"$@\"", "--"]
CMD ["ros2", "launch", "--noninteractive", "bt_py", "bt_executor.launch.py", "params_file:=/etc/bt_py/robot.yaml", "checkpoint_file:=/var/lib/bt_py/run.json"]
