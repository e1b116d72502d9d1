"""The package with the client and both programs, as pip installs it outside the checkout."""

import json
import os
import re
import shutil
import ssl
import subprocess
import sys
import sysconfig
import tarfile
import zipfile
from pathlib import Path

import pytest
from bridge.wire import Stateless, scripted
from harness.programs import BUILD, ROOT, build_setting
from harness.tools import UNOPTIMISED, tool
from harness.up import Up, proc
from harness.verify_page import assert_is_the_page

try:
    import tomllib
except ModuleNotFoundError:  # Python 3.10, where pytest brings this.
    import tomli as tomllib

pytestmark = pytest.mark.plain
# The build backends and httpx are those of the test environment, so no registry is needed.
INSTALL = (
    "-m",
    "pip",
    "install",
    "--no-deps",
    "--no-index",
    "--no-build-isolation",
    "--no-cache-dir",
)
# What manylinux lets a wheel take from the system, as far as the programs use it.
BASELINE = r"(ld-linux[\w-]*|libc|libm|libdl|libpthread|librt|libresolv|libz|libgcc_s)\.so"
# Sends a message to an HTTPS agent through a private server, and verifies the export.
RELAY = """
import json, sys, cordon
with cordon.serve() as server:
    run = server.create_run({"a": {}, "b": {"url": sys.argv[1]}})
    try:
        answer = run.agents["a"].send("b", "hello").reply.status_code
    except cordon.ApiError as error:
        answer = error.code
    assert server.verify(run.export("export"))["decision"] == "allow"
    print(json.dumps([answer, open(f"/proc/{server._process.pid}/maps").read()]))
"""


class Environment:
    """A new virtual environment, whose programs run with nothing on the PATH."""

    def __init__(self, folder):
        self.folder, self.bin = folder, folder / "venv/bin"
        tool(sys.executable, "-m", "venv", "--without-pip", folder / "venv")
        [self.site] = folder.glob("venv/lib/python*/site-packages")
        (self.site / "tests.pth").write_text(sysconfig.get_path("purelib"))
        self.program = self.site / "cordon_programs/bin/cordon"

    def install(self, *arguments, **variables):
        tool(self.bin / "python", *INSTALL, *arguments, cwd=self.folder, **variables)

    def run(self, name, *arguments, **variables):
        variables = {"PATH": "/nonexistent", "PYTHONPATH": "", "SSL_CERT_FILE": ""} | variables
        return tool(self.bin / name, *arguments, cwd=self.folder, **variables)

    def relay(self, upstream, **variables):
        """The upstream's status or else Cordon's code, and the files that the server had mapped."""
        answer, maps = json.loads(self.run("python", "-c", RELAY, upstream.url, **variables))
        return answer, set(re.findall(r" (/\S+)$", maps, re.M))


@pytest.fixture
def certificate(tmp_path):
    line = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=upstream"
    line += " -addext subjectAltName=IP:127.0.0.1 -keyout tls.key -out tls.pem"
    tool("openssl", *line.split(), cwd=tmp_path)
    return tmp_path / "tls.pem"


@pytest.fixture
def upstream(certificate, start_receiver):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, certificate.with_suffix(".key"))
    return start_receiver(context)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made")
    return Path(tool(ROOT / "deploy/run.sh", "wheel", folder, **UNOPTIMISED).strip())


@pytest.fixture(scope="module")
def from_wheel(wheel, tmp_path_factory):
    environment = Environment(tmp_path_factory.mktemp("wheel"))
    environment.install(wheel)
    return environment


@pytest.fixture(scope="module")
def from_git(tmp_path_factory):
    if not (ROOT / ".git").exists():
        pytest.skip("this is no git checkout")
    environment = Environment(tmp_path_factory.mktemp("git"))
    environment.install(f"git+{ROOT.as_uri()}", **UNOPTIMISED)
    return environment


@pytest.fixture(params=["from_wheel", "from_git"])
def installed(request):
    return request.getfixturevalue(request.param)


def project(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text())


def test_both_packages_ask_for_the_same_things():
    whole, client = project(ROOT)["project"], project(ROOT / "clients/python")["project"]
    for member in "version", "requires-python", "dependencies", "optional-dependencies":
        assert whole[member] == client[member]
    assert whole["version"] == build_setting("CMAKE_PROJECT_VERSION")


def test_each_adapter_has_an_extra_that_starts_at_the_tested_versions():
    extras = project(ROOT)["project"]["optional-dependencies"]
    adapters = {path.stem for path in ROOT.glob("clients/python/src/cordon/adapters/[a-z]*")}
    assert {name.replace("-", "_") for name in extras} == adapters
    for name, needs in extras.items():
        pins = ROOT / "test/frameworks" / name.replace("-", "_") / "requirements.txt"
        oldest = {re.fullmatch(r"(.*)>=(.*),<[\d.]+", need).expand(r"\1==\2") for need in needs}
        assert oldest <= set(pins.read_text().split())


def test_the_manuals_harness_prints_what_the_page_shows(tmp_path):
    page = (ROOT / "docs/frameworks.md").read_text().partition("## A harness of your own")[2]
    [code] = re.findall(r"^```python\n(.*?)^```", page, re.M | re.S)
    places = {"PYTHONPATH": ROOT / "clients/python/src", "CORDON_BINARY": BUILD / "cordon"}
    printed = tool(sys.executable, "-c", code, cwd=tmp_path, **places)
    assert printed.splitlines() == re.findall(r"  # (.*)", code)


@pytest.mark.slow
def test_serve_needs_no_path_and_checks_an_https_upstream(installed, upstream, certificate):
    assert installed.relay(upstream)[0] == "upstream_failed"
    assert upstream.received == []
    answer, files = installed.relay(upstream, SSL_CERT_FILE=certificate)
    assert answer == 200 and upstream.bodies == [b"hello"]
    assert str(installed.program) in files


@pytest.mark.slow
def test_the_commands_run_the_demo_and_keep_their_exit_status(installed):
    installed.run("cordon", "demo")
    verdict = installed.run("cordon-verify", "cordon-demo", "--key", "cordon-demo/key.pem")
    assert verdict.startswith("allow")
    assert (
        subprocess.run([installed.bin / "cordon", "nothing"], capture_output=True).returncode == 2
    )


@pytest.mark.slow
def test_up_starts_its_bridge(installed, tmp_path, monkeypatch):
    monkeypatch.setattr("harness.proxy.BUILD", installed.bin)
    proxy = Up(tmp_path, tools={"kit": scripted()}).start()
    try:
        assert Stateless(proxy).call("echo") == {}
        assert str(installed.program) in proc(proxy.bridge(), "maps")
    finally:
        proxy.stop()


@pytest.mark.slow
def test_a_named_program_wins_over_the_packages_and_that_over_the_paths(from_wheel, upstream):
    built = str(BUILD / "cordon")
    assert built in from_wheel.relay(upstream, CORDON_BINARY=built)[1]
    assert built not in from_wheel.relay(upstream, PATH=BUILD)[1]
    code = f"import cordon\nwith cordon.serve(binary={built!r}) as s: print(s._process.args[0])"
    assert from_wheel.run("python", "-c", code, CORDON_BINARY="nothing") == built + "\n"


@pytest.mark.slow
def test_the_client_can_be_installed_over_the_whole(wheel, tmp_path, upstream):
    both = Environment(tmp_path)
    both.install(wheel)
    both.install(ROOT / "clients/python")
    assert str(both.program) in both.relay(upstream)[1]
    both.run("cordon", "--help")


@pytest.mark.slow
def test_the_wheel_loads_only_its_own_libraries(from_wheel, upstream, certificate):
    _, files = from_wheel.relay(upstream, SSL_CERT_FILE=certificate)
    files |= set(
        re.findall(r"=> (\S+)", tool("ldd", from_wheel.program.with_name("cordon-verify")))
    )
    libraries = {Path(file) for file in files if re.search(r"\.so\b", file)}
    own = {path for path in libraries if path.is_relative_to(from_wheel.site)}
    assert {"libcurl", "libssl", "libpq"} <= {path.name.partition("-")[0] for path in own}
    assert [path for path in libraries - own if not re.match(BASELINE, path.name)] == []


@pytest.mark.slow
@pytest.mark.parametrize(
    "bundle", ["/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/ssl/ca-bundle.pem"]
)
def test_the_wheel_finds_another_distributions_authorities(
    from_wheel, upstream, certificate, tmp_path, bundle
):
    """The server runs in a mount namespace of its own, whose /etc has only that file."""
    private = shutil.which("unshare"), "--map-root-user", "--mount"
    if subprocess.run([*private, "true"], capture_output=True).returncode != 0:
        pytest.skip("the kernel forbids namespaces")
    steps = f"mount -nt tmpfs none /etc && install -D {certificate} {bundle}"
    steps += f' && exec {from_wheel.program} "$@"'
    wrapper = tmp_path / "cordon"
    wrapper.write_text(f"#!/bin/sh\nexec {' '.join(private)} sh -c '{steps}' sh \"$@\"\n")
    wrapper.chmod(0o755)
    path = f"{from_wheel.bin}:{os.environ['PATH']}"
    assert from_wheel.relay(upstream, CORDON_BINARY=wrapper, PATH=path)[0] == 200


@pytest.mark.slow
def test_the_wheels_tag_is_as_new_as_the_glibc_that_its_files_need(wheel, from_wheel):
    files = *from_wheel.program.parent.iterdir(), *from_wheel.site.glob("*.libs/*")
    needed = re.findall(r"Name: GLIBC_2\.(\d+)", tool("readelf", "--version-info", *files))
    assert int(re.search(r"-py3-none-manylinux_2_(\d+)_", wheel.name)[1]) >= max(map(int, needed))


@pytest.mark.slow
def test_the_wheel_has_a_notice_for_each_library(wheel, from_wheel):
    names = zipfile.ZipFile(wheel).namelist()
    notices = {Path(name).stem for name in names if ".dist-info/licenses/" in name}
    assert {"README", "LGPL-2", "Apache-2"} <= notices
    noticed = {Path(name).name for name in names if ".dist-info/licenses/lib" in name}
    packages = [name.removesuffix(".txt") for name in noticed]
    covered = {Path(file).name for file in tool("dpkg-query", "--listfiles", *packages).split()}
    bundled = {re.sub(r"-[0-9a-f]{8}\.", ".", f.name) for f in from_wheel.site.glob("*.libs/*")}
    assert bundled and bundled <= covered


@pytest.mark.slow
def test_the_wheel_installs_the_verifiers_page(from_wheel):
    assert_is_the_page((from_wheel.folder / "venv/share/cordon/verify.html").read_bytes())


@pytest.mark.slow
def test_the_source_archive_has_only_source(wheel):
    [archive] = wheel.parent.glob("*.tar.gz")
    with tarfile.open(archive) as files:
        names = {name.partition("/")[2] for name in files.getnames()} - {"PKG-INFO"}
    assert not [name for name in names if re.match(r"test/|build/|\.|.*__pycache__", name)]
    assert "clients/python/src/cordon/py.typed" in names


@pytest.mark.slow
def test_a_missing_library_is_named_with_the_cure(tmp_path):
    command = [Environment(tmp_path).bin / "python", *INSTALL, ROOT]
    hidden = os.environ | {"PKG_CONFIG_LIBDIR": "/nonexistent"}
    done = subprocess.run(command, env=hidden, capture_output=True, text=True, timeout=120)
    assert done.returncode != 0 and "sqlite3" in done.stderr
    cure = re.search(r"sudo apt-get install (.*?)\n\s*\n", done.stderr, re.S)[1].split()
    script = f"source {ROOT}/deploy/lib.sh; echo ${{build_packages[@]}}"
    # pip fetches the first two itself, and the PostgreSQL store is optional.
    needed = set(tool("bash", "-c", script).split()) - {"cmake", "ninja-build", "libpq-dev"}
    assert set(cure) == needed | {"\\"}
