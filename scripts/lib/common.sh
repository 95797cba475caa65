# shellcheck shell=bash
# What every script needs. $root is the checkout.

say() { echo "bt_py: $*" >&2; }
die() { say "$@"; exit 1; }

# apt_get ARG...: apt-get as root, through sudo if need be.
apt_get() {
    local sudo=()
    ((EUID == 0)) || sudo=(sudo)
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get -qq -o DPkg::Lock::Timeout=600 "$@" </dev/null >&2
}

# apt_install PACKAGE...
apt_install() {
    say "installing $*"
    apt_get update || say "using the package lists as they are"
    apt_get install --yes --no-install-recommends "$@"
}

# cached NAME KEY BUILD [ARG...]: sets $dir to the folder that `BUILD DIR ARG...` fills once per KEY.
# A folder counts only when it is marked ready, so an interrupted build starts again.
cached() {
    local name=$1 sum
    sum=$(sha256sum <<<"$2")
    dir=${XDG_CACHE_HOME:-$HOME/.cache}/bt_py/$name-${sum:0:12}
    [[ -e $dir/.ready ]] && return
    mkdir -p "${dir%/*}"
    (
        flock --nonblock 9 || { say "waiting for another process to set up $dir"; flock 9; }
        [[ -e $dir/.ready ]] && exit
        say "setting up $dir"
        rm -rf "$dir"
        mkdir "$dir"
        ready=$dir/.ready
        "$3" "$dir" "${@:4}"
        touch "$ready"
    ) 9>"$dir.lock" </dev/null >&2
}

# exec_in VENV CMD...: becomes CMD, with that environment and this checkout's source on the path.
# The environment itself knows no checkout, so that any number of them can share it.
exec_in() {
    export VIRTUAL_ENV=$1
    export PATH=${root:?}/scripts/bin:$1/bin:$PATH
    export PYTHONPATH=$root${PYTHONPATH:+:$PYTHONPATH}
    exec "${@:2}"
}
