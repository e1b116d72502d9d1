#!/usr/bin/env bash
# make.sh [FOLDER]: builds verify.html, by default in build/, and prints its path. The same source
# and the same Debian packages give the same bytes. What is compiled is kept in CORDON_WEB_CACHE, by
# default build/web/, under the digest of what it was made from.
set -euo pipefail
shopt -s inherit_errexit
export LC_ALL=C
# shellcheck source=deploy/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../deploy/lib.sh"
# shellcheck source=verifier/web/libcrypto.sh
source "$root/verifier/web/libcrypto.sh"
out=$(realpath -m "${1:-$root/build}")
cache=$(realpath -m "${CORDON_WEB_CACHE:-$root/build/web}")
cd "$root"

version=$(sed -nE 's/^project\(cordon VERSION ([^ ]+).*/\1/p' CMakeLists.txt)
sources=(verifier/{base,format,rules,evidence,cli,web}/*.c)
# The warnings are those that find code which assumes a 64-bit machine.
flags=(-std=c11 -O2 -D_GNU_SOURCE "-DCORDON_VERSION=\"$version\"" -include libgen.h
    -Werror={implicit-function-declaration,format,shorten-64-to-32,constant-conversion}
    -Wno-{deprecated-declarations,incompatible-pointer-types-discards-qualifiers})
# With the stack first in memory, an overflow of it stops the program.
link_flags=(-lwasi-emulated-getpid "-Wl,--strip-all,--stack-first,-z,stack-size=$((8 << 20))")
clang=(env -i PATH=/usr/bin:/bin clang --target=wasm32-wasi)

short_digest() {
    sha256sum | cut -c -16
}

# build_program FILE
build_program() {
    local objects=("${sources[@]/#/$work/}")
    dirname "${objects[@]}" | xargs -d '\n' mkdir -p
    printf '%s\n' "${sources[@]}" | quietly xargs -P "$(nproc)" -I '{}' \
        "${clang[@]}" "${flags[@]}" -I . -isystem "$openssl/include" -c '{}' -o "$work/{}.o"
    quietly "${clang[@]}" "${objects[@]/%/.o}" "$openssl/libcrypto.a" "${link_flags[@]}" -o "$work/wasm"
    mv "$work/wasm" "$1"
}

write_notices() {
    local name
    printf 'This page holds code from OpenSSL %s, and was built with these Debian packages:\n\n%s\n' \
        "${crate_version#*+}" "$toolchain"
    for name in wasi-libc "$runtime"; do
        printf '\n==== %s\n\n' "$name"
        cat "/usr/share/doc/$name/copyright"
    done
    printf '\n==== OpenSSL: Copyright The OpenSSL Project Authors, Eric A. Young and Tim J. Hudson\n'
    cat "$openssl/LICENSE.txt"
}

# hash_of PART: how a Content-Security-Policy names a script or a style.
hash_of() {
    echo "'sha256-$(openssl dgst -sha256 -binary "$work/$1" | base64)'"
}

# Prints page.html, with each @PART@ replaced by the file of that name.
write_page() {
    local line
    while IFS= read -r line; do
        if [[ $line =~ ^(.*)@([a-z]+)@(.*)$ ]]; then
            printf %s "${BASH_REMATCH[1]}"
            cat "$work/${BASH_REMATCH[2]}"
            line=${BASH_REMATCH[3]}
        fi
        printf '%s\n' "$line"
    done <verifier/web/page.html
}

mkdir -p "$cache" "$out"
exec 9>"$cache/lock"
flock 9
work=$(mktemp -d "$cache/work.XXXXXX")
trap 'rm -rf "$work"' EXIT

need_packages clang lld llvm make openssl perl wasi-libc
major=$("${clang[@]}" -dumpversion | cut -d. -f1)
runtime=libclang-rt-$major-dev-wasm32
need_packages "$runtime"
toolchain=$(dpkg-query -W -f '${Package} ${Version}\n' "clang-$major" "lld-$major" "$runtime" wasi-libc)

openssl=$cache/openssl-$(echo "$toolchain $crate_sha256 ${openssl_options[*]}" | short_digest)
[[ -e $openssl/built ]] || build_libcrypto "$openssl"
program=$cache/$({
    echo "${openssl##*/} ${flags[*]} ${link_flags[*]}"
    sha256sum "${sources[@]}" verifier/*/*.h
} | short_digest).wasm
[[ -e $program ]] || build_program "$program"

base64 -w 0 "$program" >"$work/program"
printf %s "$version" >"$work/version"
cat verifier/web/{files,wasi,worker}.js >"$work/worker"
cat proxy/console/assets/dom.js verifier/web/{verifier,choosing,verdict,page}.js >"$work/script"
cat proxy/console/assets/shared.css verifier/web/page.css >"$work/style"
write_notices | sed 's/&/\&amp;/g; s/</\&lt;/g' >"$work/notices"
printf %s "default-src 'none'; script-src $(hash_of script) 'wasm-unsafe-eval'; worker-src blob:;" \
    " style-src $(hash_of style); base-uri 'none'; form-action 'none'" >"$work/policy"
write_page >"$work/page"
install -m 644 "$work/page" "$out/.verify.html"
mv "$out/.verify.html" "$out/verify.html"
echo "$out/verify.html"
