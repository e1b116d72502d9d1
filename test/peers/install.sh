#!/usr/bin/env bash
# Puts in build/peers/bin the programs of others that the slow tests hold Cordon's evidence to:
# litewitness, witnessctl and tlogcheck, as go.mod pins them, and cosign if there is a micromamba.
# promtool, for the alert rules, goes there too.
set -euo pipefail
# shellcheck source=deploy/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../deploy/lib.sh"

peers=$root/build/peers
pinned_go=go1.26.8

# Sets $go to the Go on the PATH if it is new enough. An older one, such as Debian's, can still
# download the pinned one as a module, which it checks against Go's checksum database.
need_go() {
    local toolchain
    command -v go >/dev/null || need_packages ca-certificates golang-go
    go=go
    printf '%s\n' "${pinned_go%.*}" "$(go env GOVERSION)" | sort --check=quiet --version-sort && return
    go=$peers/go/bin/go
    [[ -x $go ]] && return
    echo "Installing Go in $peers/go" >&2
    toolchain=golang.org/toolchain@v0.0.1-$pinned_go.$(go env GOOS)-$(go env GOARCH)
    quietly go mod download "$toolchain"
    rm -rf "$peers/go"
    cp -r --no-preserve=mode "$(go env GOMODCACHE)/$toolchain" "$peers/go"
    # A module can hold no other go.mod, and no file that may be run.
    find "$peers/go" -name _go.mod -execdir mv _go.mod go.mod \;
    chmod -R +x "$peers/go/pkg/tool" "$peers/go/bin"
}

need_cosign() {
    [[ ! -x $peers/bin/cosign ]] && command -v micromamba >/dev/null || return 0
    quietly micromamba create --yes --prefix "$peers/cosign" --channel conda-forge cosign=3.0.4
    ln -sf ../cosign/bin/cosign "$peers/bin/cosign"
}

# Installing Debian's package would start a server, so this only unpacks it.
need_promtool() {
    [[ -x $peers/bin/promtool ]] && return
    quietly apt-get download prometheus || { update_packages && quietly apt-get download prometheus; }
    dpkg-deb --fsys-tarfile prometheus_*.deb | tar -x -C "$peers" --strip-components=2 ./usr/bin/promtool
    rm prometheus_*.deb
}

mkdir -p "$peers/bin"
cd "$peers"
need_packages openssh-client # litewitness takes its key from an ssh-agent.
need_promtool
need_go
need_cosign &
cosign=$!
trap wait EXIT
# Without optimisation, the witness's SQLite compiles much sooner.
CGO_ENABLED=0 quietly "$go" build -C "$root/test/peers" -buildvcs=false -gcflags='all=-N -l' \
    -o "$peers/bin/" tool ./tlogcheck
wait "$cosign"
