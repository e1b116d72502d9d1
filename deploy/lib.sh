# shellcheck shell=bash
# What deploy/run.sh, test/run.sh and .ci/run share. Progress goes to standard error.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
python=$root/build/venv/bin/python

# quietly COMMAND...: shows the command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) && return
    printf '%s\nfailed: %s\n' "$output" "$*" >&2
    return 1
}

# need_packages NAME...: installs the Debian packages that are missing.
need_packages() {
    local name missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get)
    for name; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$name" 2>/dev/null) == installed* ]] ||
            missing+=("$name")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || apt=(sudo "${apt[@]}")
    echo "Installing ${missing[*]}" >&2
    quietly "${apt[@]}" update
    quietly "${apt[@]}" install -y --no-install-recommends "${missing[@]}"
}

# need_python FILE: installs a requirements file into the environment of $python.
need_python() {
    need_packages ca-certificates python3 python3-venv
    [[ -x $root/build/venv/bin/pip ]] || quietly python3 -m venv "$root/build/venv"
    quietly "$python" -m pip install -r "$1"
}

# build DIR [CMAKE_OPTION...]
build() {
    local dir=$1
    shift
    need_packages gcc libc6-dev cmake ninja-build pkg-config \
        libcjson-dev libcurl4-openssl-dev libmicrohttpd-dev libsqlite3-dev libssl-dev
    [[ -d $dir/CMakeFiles ]] || echo "Building in $dir" >&2
    CMAKE_GENERATOR=Ninja quietly cmake -S "$root" -B "$dir" "$@"
    quietly cmake --build "$dir"
}
