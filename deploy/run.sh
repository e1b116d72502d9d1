#!/usr/bin/env bash
# Installs what is missing, builds Cordon into build/, and runs it in the current directory.
set -euo pipefail
# shellcheck source=deploy/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

usage() {
    cat <<EOF
usage: $0 demo [FLAG...]     play a whole run and verify its export (flags: demo --help)
       $0 serve [FLAG...]    start the server (flags: serve --help)
       $0 build              only build
       $0 page [FOLDER]      build verify.html, the verifier for a browser, by default in build/
       $0 package            build a Debian package in build/package/
       $0 wheel [FOLDER]     build a self-contained Python wheel, by default in build/wheel/
EOF
}

case ${1-} in
demo | serve)
    build "$root/build"
    exec "$root/build/cordon" "$@"
    ;;
build)
    build "$root/build"
    ;;
page)
    exec "$root/verifier/web/make.sh" "${@:2}"
    ;;
package)
    need_packages dpkg-dev file libpq-dev
    "$root/verifier/web/make.sh" "$root/build/package" >/dev/null
    build "$root/build/package" -DCMAKE_INSTALL_PREFIX=/usr -DCORDON_POSTGRES=ON
    cd "$root/build/package"
    rm -f ./*.deb
    quietly cpack
    echo "$PWD"/*.deb
    ;;
wheel)
    exec "$root/deploy/wheel/make.sh" "${@:2}"
    ;;
-h | --help)
    usage
    ;;
*)
    usage >&2
    exit 2
    ;;
esac
