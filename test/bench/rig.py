"""The processes of a benchmark: Cordon, nginx, the upstream and wrk. All listen on loopback."""

import contextlib
import dataclasses
import http.client
import json
import os
import re
import secrets
import signal
import socket
import subprocess
import tempfile
import time
import types
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ["CORDON_BUILD"])
CACHE = HERE.parents[1] / "build" / "bench"
HOST = "127.0.0.1"
PATIENCE = 300
ADMIN = secrets.token_hex(24)
MESSAGE = json.dumps({"text": "x" * 1012})  # 1 KiB
SHORT_ANSWER = """return 200 '{"ok":true}';"""
MODULES = Path("/usr/lib/nginx/modules")
AUTHORITIES = Path("/etc/ssl/certs/ca-certificates.crt")
NGINX = """%s daemon off; master_process off; pid nginx.pid; events { worker_connections 16384; }
http {
    client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi; scgi_temp_path scgi; keepalive_requests 1000000000;
    %s
    server { listen 127.0.0.1:%s backlog=1024; location / { %s } }
}"""


class Invalid(Exception):
    """The work was not done as it should be, so its figures would mean nothing."""


def require(condition, why):
    if not condition:
        raise Invalid(why)


def free_port():
    with socket.create_server((HOST, 0)) as probe:
        return probe.getsockname()[1]


def folder(stack):
    """Beside the build, since /tmp may be memory, where a sync costs nothing."""
    return Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="work-", dir=CACHE)))


def spawn(stack, *command, **options):
    process = stack.enter_context(subprocess.Popen(list(map(str, command)), **options))
    stack.callback(process.terminate)
    return process


def listen(stack, port, *command, log=None, **options):
    """Starts a server and returns once its port is open."""
    log = log or stack.enter_context(tempfile.TemporaryFile("w+"))  # noqa: SIM115
    process = spawn(stack, *command, stdout=log, stderr=log, **options)
    deadline = time.monotonic() + PATIENCE
    while process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(ConnectionError), socket.create_connection((HOST, port)):
            return port
        time.sleep(0.02)
    log.seek(0)
    raise Invalid(f"{command[0]} did not start: {log.read()[-2000:]}")


def start_nginx(stack, shared, location, modules=(), tls=False):
    home, port = folder(stack), free_port()
    loading = "".join(f"load_module {MODULES / module}.so; " for module in modules)
    settings = NGINX % (loading, shared, f"{port} ssl" if tls else port, location)
    (home / "nginx.conf").write_text(settings)
    return listen(stack, port, "nginx", "-p", home, "-c", "nginx.conf", "-e", "stderr")


def nginx(stack, behind=None):
    """One worker. It answers 11 bytes itself, or is a logging proxy to the port `behind`."""
    if not behind:
        return start_nginx(stack, "access_log off;", SHORT_ANSWER)
    shared = f"""access_log access.log; upstream behind {{
        server {HOST}:{behind}; keepalive 512; keepalive_requests 1000000000; }}"""
    location = 'proxy_pass http://behind; proxy_http_version 1.1; proxy_set_header Connection "";'
    return start_nginx(stack, shared, location)


def upstream(stack):
    """The servers of upstream.lua."""
    shared = f"""access_log off; client_max_body_size 0; lua_package_path "{HERE}/?.lua;;";"""
    location = 'content_by_lua_block { require("upstream")() }'
    return start_nginx(stack, shared, location, ["ndk_http_module", "ngx_http_lua_module"])


def tls_upstream(stack):
    """It answers 11 bytes and closes. Returns its port, and a file of authorities that has the
    system's besides its own, so that it takes as long to read as theirs does."""
    key, certificate, authorities = (folder(stack) / name for name in ("key", "own", "all"))
    command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    command += ["-noenc", "-subj", "/CN=bench", "-addext", f"subjectAltName=IP:{HOST}"]
    timed(*command, "-keyout", key, "-out", certificate)
    authorities.write_text(AUTHORITIES.read_text() + certificate.read_text())
    shared = f"""access_log off; keepalive_timeout 0;
        ssl_certificate {certificate}; ssl_certificate_key {key};"""
    return start_nginx(stack, shared, SHORT_ANSWER, tls=True), authorities


def timed(*command, **options):
    """Runs a command to its end: its seconds, peak MiB and output."""
    began = time.perf_counter()
    measured = ["time", "-f", "%M", *map(str, command)]
    done = subprocess.run(measured, capture_output=True, text=True, **options)
    seconds = time.perf_counter() - began
    require(done.returncode == 0, f"{command[0]} failed: {done.stdout[-500:]}{done.stderr}")
    mib = int(done.stderr.split()[-1]) / 1024
    return types.SimpleNamespace(seconds=seconds, mib=mib, output=done.stdout)


def milliseconds(work, *args, **options):
    began = time.perf_counter()
    work(*args, **options)
    return (time.perf_counter() - began) * 1000


class Client:
    def __init__(self, port, patience=PATIENCE):
        self.port, self.patience, self.session = port, patience, None
        self.reconnect()

    def reconnect(self):
        self.connection = http.client.HTTPConnection(HOST, self.port, timeout=self.patience)
        self.used = 0

    def fetch(self, path, token, body=None, method=None):
        """GETs, or POSTs the body, and returns the bytes of a successful answer."""
        if time.monotonic() - self.used > 2:  # The server may have dropped an idle connection.
            self.connection.close()
        headers = {
            "Authorization": f"Bearer {token}",
            "Content-Type": "application/json",
            "Accept": "application/json" + ("" if body is None else ", text/event-stream"),
        } | ({"Mcp-Session-Id": self.session} if self.session else {})
        text = None if body is None else json.dumps(body).encode()
        self.used = 0  # A request that fails leaves the connection unfit for another.
        self.connection.request(method or ("GET" if body is None else "POST"), path, text, headers)
        answer = self.connection.getresponse()
        text, self.used = answer.read(), time.monotonic()
        require(answer.status < 300, f"{path}: {answer.status} {text[:500]}")
        self.session = answer.getheader("Mcp-Session-Id", self.session)
        return text

    def call(self, *request):
        return json.loads(self.fetch(*request) or "null")


@dataclasses.dataclass
class Variant:
    """A way to run Cordon: flags of `cordon serve`, and members of each new run."""

    name: str = "cordon"
    flags: tuple = ()
    run: dict = dataclasses.field(default_factory=dict)
    collector: object = None  # A function that starts one on a stack, and returns its port.


class Cordon(Client):
    """With `commands` it is `cordon up`, and any run can name one as http://stdio.invalid/NAME."""

    def __init__(self, stack, variant, data=None, commands=None):
        self.variant, self.admin = variant, ADMIN
        self.data = data or folder(stack) / "data"
        command = [BUILD / "cordon", "serve", "--listen", f"{HOST}:0", "--data", self.data]
        if commands:
            team = {"alias": "commands", "agents": ["a0", "a1"], "edges": [], "tools": commands}
            (file := folder(stack) / "cordon.json").write_text(json.dumps(team))
            command[1:2] = "up", file
        log = stack.enter_context(tempfile.TemporaryFile("w+"))  # noqa: SIM115
        env = {k: v for k, v in os.environ.items() if not k.startswith(("CORDON_", "OTEL_"))}
        if variant.collector:
            env["OTEL_EXPORTER_OTLP_ENDPOINT"] = f"http://{HOST}:{variant.collector(stack)}"
        env["CORDON_ADMIN_TOKEN"] = self.admin
        self.process = spawn(
            stack, *command, *variant.flags, env=env, stdout=subprocess.PIPE, stderr=log, text=True
        )
        line = self.process.stdout.readline()
        if not line:
            log.seek(0)
            raise Invalid(f"cordon did not start: {log.read()}")
        super().__init__(int(line.rpartition(":")[2]))

    def metric(self, name):
        page = self.fetch("/metrics", self.admin).decode()
        found = re.search(rf"^cordon_{name} (\S+)", page, re.MULTILINE)
        require(found, f"there is no metric {name}")
        return float(found[1])

    def mib(self, field="VmRSS"):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(rf"{field}:\s*(\d+)", status)[1]) / 1024


class Run:
    """A run whose agents a0, a1, ... all answer from the port `behind`, or with these agents."""

    def __init__(self, cordon, behind, agents=2, edges="complete", **members):
        if isinstance(agents, int):
            agents = {f"a{i}": {"url": f"http://{HOST}:{behind}/"} for i in range(agents)}
        body = {"agents": agents, "edges": edges, **cordon.variant.run, **members}
        made = cordon.call("/v1/runs", cordon.admin, body)
        self.cordon, self.behind, self.path = cordon, behind, f"/v1/runs/{made['runId']}"
        self.tokens = made["tokens"]["agents"]
        self.defence, self.auditor = made["tokens"]["defence"], made["tokens"]["auditor"]

    def call(self, route="", body=None, method=None):
        return self.cordon.call(self.path + route, self.cordon.admin, body, method)

    def entries(self):
        return self.call()["entries"]

    def decide(self, **members):
        return self.call("/events", {"event": "decision", "basis": "ground_truth_oracle"} | members)

    def routes(self, edges=(("a0", "a1"),)):
        return [(f"{self.path}/agents/{to}", self.tokens[sender]) for sender, to in edges]

    def load(self, connections, routes=None, entries_each=2, door=None, **options):
        """Runs a Load to its end, and checks that every answer has its entries in the journal.
        `door` is another node to send it to."""
        before = self.entries()
        port = (door or self.cordon).port
        seen = Load(port, routes or self.routes(), connections, **options).result()
        made = self.entries() - before
        require(
            seen.answers <= made / entries_each <= seen.answers + connections,
            f"{seen.answers} answers made {made} entries",
        )
        return seen


class Load:
    """wrk, POSTing to the (path, token) routes in turn, for some seconds or `count` answers. It
    takes the lines of `body` in turn too, and a route may end in an MCP session."""

    def __init__(self, port, routes, connections, seconds=PATIENCE, count=0, body=MESSAGE):
        self.stack, self.count = contextlib.ExitStack(), count
        home = folder(self.stack)
        (home / "routes").write_text("".join(" ".join(route) + "\n" for route in routes))
        (home / "body").write_text(body)
        command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}", "--timeout", 30, "-s"]
        command += [HERE / "load.lua", f"http://{HOST}:{port}", home / "routes", home / "body"]
        self.process = spawn(self.stack, *command, count, stdout=subprocess.PIPE, text=True)

    def stop(self):
        self.process.send_signal(signal.SIGINT)

    def outcome(self):
        """answers, failed, seconds, and p50 and p99 in milliseconds."""
        line = ""
        with self.stack:
            for line in self.process.stdout:
                if line == "enough\n":
                    self.stop()
        require(line.startswith("{"), f"wrk gave no result: {line}")
        return types.SimpleNamespace(**json.loads(line))

    def result(self):
        """The outcome of a load in which nothing failed, and its rate."""
        seen = self.outcome()
        require(seen.failed == 0, f"{seen.failed} requests failed")
        require(seen.answers >= max(self.count, 1), f"only {seen.answers} requests were answered")
        seen.rate = seen.answers / seen.seconds
        return seen
