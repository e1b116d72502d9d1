# shellcheck shell=bash
# OpenSSL's libcrypto for WebAssembly, from the unchanged source in the crate openssl-src.

crate_version=300.5.5+3.5.5
crate_sha256=3f1787d533e03597a7934fd0a765f0d28e94ecc5fb7789f8053b1e699a56f709
# First what WASI lacks, and then what no signature, certificate or timestamp needs.
openssl_options=(linux-generic32 --prefix=/none --openssldir=/none --with-rand-seed=getrandom
    --target=wasm32-wasi -Os -w -DNO_SYSLOG -D_WASI_EMULATED_{SIGNAL,PROCESS_CLOCKS,MMAN,GETPID}
    no-{afalgeng,asm,async,dgram,dso,engine,module,pic,posix-io,secure-memory,shared,sock,stdio}
    no-{threads,ui-console}
    no-{apps,atexit,autoload-config,docs,filenames,makedepend,tests}
    no-{cmp,cms,comp,ct,dtls,http,ocsp,quic,srp,srtp,ssl,tls}
    no-{argon2,aria,bf,blake2,camellia,cast,chacha,cmac,des,dh,dsa,ec2m,gost,idea,legacy,md4,mdc2}
    no-{ml-dsa,ml-kem,ocb,poly1305,rc2,rc4,rmd160,scrypt,seed,siphash,siv,slh-dsa,sm2,sm3,sm4}
    no-whirlpool)

# unpack_openssl FOLDER: cargo only downloads the crate. No code in Rust is built or run.
unpack_openssl() {
    local crates
    command -v cargo >/dev/null || need_packages ca-certificates cargo-web
    printf '%s\n' '[package]' 'name = "fetch"' 'version = "0.0.0"' '[lib]' 'path = "none"' \
        '[workspace]' '[dependencies]' "openssl-src = \"=${crate_version%+*}\"" >"$1/Cargo.toml"
    quietly cargo fetch --manifest-path "$1/Cargo.toml"
    crates=("${CARGO_HOME:-$HOME/.cargo}"/registry/cache/*/"openssl-src-$crate_version.crate")
    quietly sha256sum --check <<<"$crate_sha256  ${crates[0]}"
    tar -xzf "${crates[0]}" -C "$1" --strip-components=2 "openssl-src-$crate_version/openssl"
}

# build_libcrypto FOLDER: leaves libcrypto.a, include/ and LICENSE.txt there, and last `built`.
build_libcrypto() {
    # The caller's CFLAGS and the time of day must not reach the page.
    local clean=(env -i -C "$1" PATH=/usr/bin:/bin SOURCE_DATE_EPOCH=0)
    echo "Building OpenSSL for WebAssembly in $1" >&2
    rm -rf "$1"
    mkdir -p "$1"
    unpack_openssl "$1"
    quietly "${clean[@]}" CC=clang AR=llvm-ar RANLIB=llvm-ranlib perl Configure "${openssl_options[@]}"
    quietly "${clean[@]}" make -j "$(nproc)" build_generated
    quietly "${clean[@]}" make -j "$(nproc)" libcrypto.a
    touch "$1/built"
}
