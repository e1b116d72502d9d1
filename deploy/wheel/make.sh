#!/usr/bin/env bash
# make.sh [FOLDER]: makes a wheel that holds the libraries that the programs need, and prints its
# path. The source archive is left beside it.
set -euo pipefail
shopt -s inherit_errexit
# shellcheck source=deploy/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
out=$(realpath -m "${1:-$root/build/wheel}")
python=$root/build/wheel/venv/bin/python

# owners FOLDER: the Debian packages from which auditwheel took the libraries in the folder.
owners() {
    local library
    for library in "$1"/*; do
        # auditwheel has put a hash into the name.
        basename "$library" | sed -E 's|(.*)-[0-9a-f]{8}\.|*/\1.|'
    done | xargs -d '\n' dpkg-query --search | cut -d: -f1 | sort -u
}

# write_notices FOLDER PACKAGE...: each package's notice, the licences that those cite by path, and
# the versions from which the source can be had.
write_notices() {
    local folder=$1 name
    shift
    mkdir -p "$folder/common-licenses"
    for name; do
        cp "/usr/share/doc/$name/copyright" "$folder/$name.txt"
    done
    for name in /usr/share/common-licenses/*; do
        ! grep -qF "$name" "$folder"/*.txt || cp "$name" "$folder/common-licenses"
    done
    {
        echo "This wheel holds code from these packages of $(system_name)."
        echo "Only the libraries' names and search paths were changed. Each line gives a package,"
        echo "whose notice is beside this file, and the command that fetches its source there."
        echo
        # shellcheck disable=SC2016 # These fields are dpkg's.
        dpkg-query -W -f '${Package}: apt-get source ${source:Package}=${source:Version}\n' "$@"
    } >"$folder/README"
}

system_name() {
    sed -nE 's/^PRETTY_NAME="(.*)"/\1/p' /etc/os-release
}

need_packages "${build_packages[@]}"
embedded=()
if need_llhttp && ! is_installed libllhttp-dev; then
    embedded=(node-llhttp)
fi
need_python "$root/deploy/wheel/requirements.txt"
PATH=${python%/*}:$PATH
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

echo "Building a wheel for $out" >&2
# The wheel is built from the source archive, which shows that the archive is whole.
quietly "$python" -m build --no-isolation --outdir "$work/plain" \
    -Ccmake.define.CORDON_POSTGRES=ON "$root"
# auditwheel gives the oldest manylinux tag that the programs and every library allow.
quietly "$python" -m auditwheel repair --zip-compression-level 0 --wheel-dir "$work/repaired" \
    "$work"/plain/*.whl
quietly "$python" -m wheel unpack --dest "$work/unpacked" "$work"/repaired/*.whl
tree=$(echo "$work"/unpacked/*)
packages=$(owners "$tree"/*.libs)
mapfile -t packages <<<"$packages"
write_notices "$(echo "$tree"/*.dist-info)/licenses" "${packages[@]}" "${embedded[@]}"
# pip puts this under the environment's own share/. The page holds its libraries' licences.
"$root/verifier/web/make.sh" "$tree/${tree##*/}.data/data/share/cordon" >/dev/null

mkdir -p "$out"
mv "$work"/plain/*.tar.gz "$out"
quietly "$python" -m wheel pack --dest-dir "$out" "$tree"
echo "$out/$(basename "$work"/repaired/*.whl)"
