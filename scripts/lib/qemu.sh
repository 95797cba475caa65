# shellcheck shell=bash
# An x86_64 Python under user-mode QEMU, for machines that the ROS wheels are not built for.
# Both come from Debian 13: under Debian 12's QEMU, nodes never discover each other.

debian_suite=trixie
guest_python=python3.13

debian_mirror() {
    # shellcheck disable=SC2016  # apt expands it
    apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p
}

# unpack_debs DIR ARCH PACKAGE...: extracts packages and their dependencies, installing nothing.
unpack_debs() {
    local apt=$1.apt mirror deb
    [[ -n $(debian_mirror) ]] || apt_get update
    mirror=$(debian_mirror)
    [[ -n $mirror ]] || die "apt knows no Debian mirror to take QEMU from; install ROS 2 instead"
    mkdir -p "$apt"/{lists,archives}/partial "$apt/none"
    touch "$apt/status"
    echo "deb $mirror $debian_suite main" >"$apt/sources.list"
    cat >"$apt/apt.conf" <<CONF
#clear APT::Architectures;
#clear APT::Update;
APT::Architecture "$2";
APT::Architectures { "$2"; };
APT::Default-Release "";
APT::Sandbox::User "$(id -un)";
Dir::Cache "$apt";
Dir::State "$apt";
Dir::State::status "$apt/status";
Dir::Etc::SourceList "$apt/sources.list";
Dir::Etc::SourceParts "$apt/none";
Dir::Etc::PreferencesParts "$apt/none";
CONF
    apt-get -qq -c "$apt/apt.conf" update --error-on=any
    apt-get -qq -c "$apt/apt.conf" install --download-only --no-install-recommends "${@:3}"
    for deb in "$apt"/archives/*.deb; do
        dpkg-deb --extract "$deb" "$1"
    done
    rm -r "$apt"
}

# Fills the folder $1 with the emulator and the guest's root.
build_qemu() {
    unpack_debs "$1/host" "$(dpkg --print-architecture)" qemu-user
    mv "$1/host/usr/bin/qemu-x86_64" "$1"  # statically linked
    rm -r "$1/host"
    unpack_debs "$1/guest" amd64 "$guest_python" "lib$guest_python" libstdc++6 libssl3t64
    ln -s usr/lib usr/lib64 "$1/guest"
}

# Fills the folder $1 with a virtual environment whose Python runs under the emulator in $2.
build_emulated_ros() {
    mkdir -p "$1/bin" "$1/lib/$guest_python/site-packages"
    printf 'home = %s\ninclude-system-site-packages = false\n' "$2/guest/usr/bin" >"$1/pyvenv.cfg"
    cat >"$1/bin/python" <<SCRIPT
#!/bin/bash
# Compiling under emulation is slow, so byte code is always kept, in the cache.
unset PYTHONDONTWRITEBYTECODE
venv=${1@Q} qemu=${2@Q}
exec "\$qemu/qemu-x86_64" -L "\$qemu/guest" -0 "\$venv/bin/python" \\
    "\$qemu/guest/usr/bin/$guest_python" -X pycache_prefix="\$venv/pycache" "\$@"
SCRIPT
    chmod +x "$1/bin/python"
    ln -s python "$1/bin/python3"
    install_ros_wheels "$1"
}
