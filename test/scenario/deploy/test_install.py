"""Cordon installed outside the checkout: from the package, from a clone, and the verifier alone."""

import gzip
import re
import shutil
import subprocess

import pytest
from harness import cordon, verify
from harness.programs import BUILD, ROOT
from harness.tools import UNOPTIMISED, compile_against, tool
from harness.verify_page import SHARED_CACHE, assert_is_the_page

pytestmark = pytest.mark.plain


def run_demo(prefix, folder):
    """With no other copy of the programs on the PATH. The manual's C example checks the export."""
    tool(prefix / "bin/cordon", "demo", cwd=folder, PATH="/nonexistent")
    verify(folder / "cordon-demo", folder / "cordon-demo/key.pem")
    [example] = re.findall(r"^```c\n(.*?)^```", (ROOT / "docs/install.md").read_text(), re.M | re.S)
    (folder / "check.c").write_text(example)
    check = compile_against(prefix, folder / "check.c", folder / "check")
    key = (folder / "cordon-demo/key.pem").read_text()
    assert tool(check, folder / "cordon-demo", key) == "demo is allowed\n"


def dpkg(root, *arguments):
    """Works on a scratch root, which starts with this machine's list of what is installed, so that
    dependencies are checked."""
    database = root / "var/lib/dpkg"
    if not database.exists():
        for name in database / "info", database / "updates", root / "etc":
            name.mkdir(parents=True)
        shutil.copy("/var/lib/dpkg/status", database)
        shutil.copy("/var/lib/dpkg/info/format", database / "info")
    scratch = f"--root={root}", f"--log={root}/log", "--force-not-root,script-chrootless"
    tool("dpkg", *scratch, "--path-include=*", *arguments, PATH="/usr/sbin:/usr/bin:/sbin:/bin")


def check_manual(prefix):
    def page(name):
        text = gzip.decompress((prefix / f"share/man/man1/{name}.1.gz").read_bytes())
        return text.decode().replace("\\-", "-")

    def flags(text, lead):
        return re.findall(rf"^{lead}(--[\w-]+)", text, re.M)

    commands = re.findall(r"^  ([a-z-]+) ", tool(prefix / "bin/cordon", "--help"), re.M)
    sections = dict(re.findall(r"^\.SS (\S+)\n(.*?)(?=^\.S[SH])", page("cordon"), re.M | re.S))
    assert list(sections) == commands and "serve" in commands
    helps = [(sections[name], tool(prefix / "bin/cordon", name, "--help")) for name in commands]
    helps.append((page("cordon-verify"), tool(prefix / "bin/cordon-verify", "--help")))
    for section, help_text in helps:
        assert flags(section, r"\.TP\n\.BI? ") == flags(help_text, "  ")


def check_unit(root):
    """systemd looks for the program and for the units that it depends on under the root."""
    units = root / "usr/lib/systemd/system"
    shutil.copy("/lib/systemd/system/sysinit.target", units)
    analyze = "systemd-analyze", f"--root={root}"
    said = subprocess.run(
        [*analyze, "verify", "--man=no", "cordon.service"], capture_output=True, text=True
    )
    assert (said.returncode, said.stdout + said.stderr) == (0, "")
    tool(*analyze, "security", "--offline=true", "--threshold=15", "cordon.service")


def test_the_package_installs_runs_the_demo_and_leaves_the_data(tmp_path):
    root = tmp_path / "root"
    tool("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path)
    [package] = tmp_path.glob("cordon_*.deb")
    dpkg(root, "--install", package)
    assert re.search(r"^cordon:.*:/var/lib/cordon:", (root / "etc/passwd").read_text(), re.M)
    run_demo(root / "usr", tmp_path)
    check_manual(root / "usr")
    check_unit(root)

    (root / "var/lib/cordon").mkdir()
    (root / "var/lib/cordon/cordon.db").touch()
    dpkg(root, "--purge", "cordon")
    assert not (root / "usr/bin/cordon").exists()
    assert (root / "var/lib/cordon/cordon.db").exists()


@pytest.mark.slow
def test_a_clone_packages_installs_and_runs_the_demo(tmp_path):
    """Of the last commit, and from only those files that the Dockerfile gets."""
    if not (ROOT / ".git").exists():
        pytest.skip("this is no git checkout")
    clone = tmp_path / "clone"
    tool("git", "clone", "--depth=1", ROOT.as_uri(), clone)
    kept = re.findall(r"^!(.*)", (clone / ".dockerignore").read_text(), re.M)
    tool("git", "rm", "-rq", "--", ".", *(f":!{path}" for path in kept), cwd=clone)

    variables = SHARED_CACHE | UNOPTIMISED
    package = tool(clone / "deploy/run.sh", "package", cwd=tmp_path, **variables).strip()
    tool("lintian", "--fail-on", "error,warning", package, TMPDIR=tmp_path)
    needed = set(re.findall(r"\blib([a-z]+)", tool("dpkg-deb", "--field", package, "Depends")))
    assert needed >= {"cjson", "curl", "microhttpd", "pq", "sqlite", "ssl"}

    tool("cmake", "--install", clone / "build/package", "--prefix", tmp_path / "prefix")
    tool("dpkg-deb", "--extract", package, tmp_path / "unpacked")
    for prefix in "prefix", "unpacked/usr":
        assert_is_the_page((tmp_path / prefix / "share/cordon/verify.html").read_bytes())
        manual = tmp_path / prefix / "share/doc/cordon"
        links = re.findall(r"\]\(([^)#]+)", (manual / "README.md").read_text())
        assert links and not [link for link in links if not (manual / link).exists()]
    shutil.rmtree(clone)
    run_demo(tmp_path / "prefix", tmp_path)


@pytest.mark.slow
def test_the_verifier_builds_alone_with_only_openssl(tmp_path):
    source, build, prefix = tmp_path / "source", tmp_path / "build", tmp_path / "prefix"
    for name in "cmake", "man", "verifier":
        shutil.copytree(ROOT / name, source / name)
    shutil.copy(ROOT / "CMakeLists.txt", source)
    options = "-GNinja", "-DCMAKE_BUILD_TYPE=Debug", "-DCORDON_PROXY=OFF"
    # The other libraries are found through pkg-config, and this hides them.
    tool("cmake", "-S", source, "-B", build, *options, PKG_CONFIG_LIBDIR="/nonexistent")
    tool("cmake", "--build", build)
    tool("cmake", "--install", build, "--prefix", prefix)

    headers = set(tool("ninja", "-C", build, "-t", "deps").split())
    assert any("openssl/" in path for path in headers)
    assert not [path for path in headers if re.search(r"sqlite|cJSON|curl|microhttpd|libpq", path)]
    [program] = (prefix / "bin").iterdir()
    for binary in program, next(prefix.glob("**/libcordon-verify.so")):
        needed = re.findall(r"NEEDED.*\[(lib\w+)", tool("readelf", "--dynamic", binary))
        assert sorted(needed) == ["libc", "libcrypto"]

    export = tmp_path / "export"
    cordon("demo", "--out", export)
    assert tool(program, export, "--key", export / "key.pem").startswith("allow")
