# shellcheck shell=bash
# Builds the virtual environments.

dev_pins=${root:?}/scripts/requirements-dev.txt
ros_pins=$root/scripts/requirements-ros.txt
# What goes beside ROS. Not numpy: a system ROS was compiled against its own.
ros_companions=(lark PyYAML pyzmq msgpack pytest pytest-timeout hypothesis btview)

# The interpreter for environments that no system ROS dictates.
base_python() {
    local python
    python=$(command -v "${BT_PY_PYTHON:-/usr/bin/python3}" || true)
    if [[ -z $python ]]; then
        [[ -z ${BT_PY_PYTHON:-} ]] || die "BT_PY_PYTHON: cannot find $BT_PY_PYTHON"
        python=$(command -v python3) || { apt_install python3 && python=/usr/bin/python3; } || exit
    fi
    realpath "$python"
}

# cached_venv NAME PYTHON BUILD: as `cached`, keyed by the interpreter, the pins and this recipe.
cached_venv() {
    cached "$1" "$2 $(cat "$dev_pins" "$ros_pins" "${BASH_SOURCE[0]}")" "$3" "$2"
}

build_uv() {
    local python
    python=$(base_python)
    "$python" -c 'import ensurepip' 2>/dev/null || apt_install python3-venv
    "$python" -m venv "$1"
    "$1/bin/pip" install --quiet --constraint "$dev_pins" uv
    # uv does not read pip's configuration.
    "$1/bin/pip" config get global.index-url >"$1/index-url" 2>/dev/null || true
}

uv() (
    unset PYTHONPATH
    cached uv "$(grep ^uv= "$dev_pins")" build_uv
    index=${UV_DEFAULT_INDEX:-${PIP_INDEX_URL:-$(<"$dir/index-url")}}
    [[ -z $index ]] || export UV_DEFAULT_INDEX=$index
    "$dir/bin/uv" --quiet "$@"
)

# Each of these fills the folder $1 for the interpreter $2.

build_dev() {
    uv venv --python "$2" "$1"
    uv pip install --python "$1/bin/python" --compile-bytecode --requirement "$dev_pins"
}

build_system_ros() {
    uv venv --python "$2" --system-site-packages "$1"
    uv pip install --python "$1/bin/python" --compile-bytecode --constraint "$dev_pins" \
        "${ros_companions[@]}"
}

build_pypi_ros() {
    uv venv --python "$2" "$1"
    install_ros_wheels "$1"
}

install_ros_wheels() {
    uv pip install --python "$1/bin/python" --no-deps --requirement "$ros_pins"
    uv pip install --python "$1/bin/python" --constraint "$dev_pins" "${ros_companions[@]}" \
        numpy setuptools
    # Proves that the wheels load, and byte-compiles what every node imports.
    "$1/bin/python" -c 'import lark, yaml, rclpy.action, rclpy.lifecycle, test_msgs.action'
}
