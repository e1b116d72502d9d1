# shellcheck shell=bash
# What deploy/run.sh, test/run.sh and .ci/run share. Progress goes to standard error.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
python=$root/build/venv/bin/python
build_packages=(gcc libc6-dev cmake ninja-build pkg-config
    libcjson-dev libcurl4-openssl-dev libjose-dev libmicrohttpd-dev libpq-dev libsodium-dev
    libsqlite3-dev libssl-dev libyaml-dev zlib1g-dev)
python_packages=(ca-certificates python3 python3-venv)

# quietly COMMAND...: shows the command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) && return
    printf '%s\nfailed: %s\n' "$output" "$*" >&2
    return 1
}

is_installed() {
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed* ]]
}

update_packages() {
    local apt=(apt-get)
    ((EUID == 0)) || apt=(sudo apt-get)
    quietly "${apt[@]}" update
}

# need_packages NAME...: installs the Debian packages that are missing.
need_packages() {
    local name missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get)
    for name; do
        is_installed "$name" || missing+=("$name")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || apt=(sudo "${apt[@]}")
    echo "Installing ${missing[*]}" >&2
    update_packages
    quietly "${apt[@]}" install -y --no-install-recommends "${missing[@]}"
}

# need_python FILE: installs a requirements file into the environment of $python.
need_python() {
    need_packages "${python_packages[@]}"
    [[ -x ${python%/*}/pip ]] || quietly python3 -m venv "${python%/bin/*}"
    quietly "$python" -m pip install -r "$1"
}

# need_node MAJOR: sets $node to the Node on the PATH if it is that new, and else to a pinned one.
need_node() {
    local arch version pinned=$root/build/node
    command -v npm >/dev/null || need_packages ca-certificates npm
    node=node
    version=$(node --version | tr -d v)
    ((${version%%.*} < $1)) || return 0
    node=$pinned/node_modules/runtime/bin/node
    [[ -x $node ]] && return
    echo "Installing Node in $pinned" >&2
    arch=$(node --print process.arch)
    quietly npm install --prefix "$pinned" --no-save --no-audit --ignore-scripts \
        "runtime@npm:node-linux-$arch@22.23.3"
}

# need_npm DIR: installs what the folder's lock file names, unless that is done.
need_npm() {
    [[ $1/node_modules/.package-lock.json -nt $1/package-lock.json ]] ||
        quietly npm ci --prefix "$1"
}

# Installs llhttp, as a library or else as C source. Fails if the system has neither package.
need_llhttp() {
    local name names=(libllhttp-dev node-llhttp)
    for name in "${names[@]}"; do
        is_installed "$name" && return
    done
    for name in "${names[@]}"; do
        if [[ $(apt-cache show "$name" 2>/dev/null) ]]; then
            need_packages "$name"
            return
        fi
    done
    return 1
}

# build DIR [CMAKE_OPTION...]
build() {
    local dir=$1
    shift
    need_packages "${build_packages[@]}"
    [[ $* == *-DCORDON_LLHTTP=* ]] || ! need_llhttp || set -- -DCORDON_LLHTTP=ON "$@"
    [[ -d $dir/CMakeFiles ]] || echo "Building in $dir" >&2
    CMAKE_GENERATOR=Ninja quietly cmake -S "$root" -B "$dir" "$@"
    quietly cmake --build "$dir"
}
