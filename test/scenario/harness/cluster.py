"""Nodes that share a PostgreSQL database, and HAProxy before them."""

import contextlib
import os
import secrets
import shutil
import signal
import subprocess

import psycopg

from .client import Answer, connect, open_request
from .contract import check_answer
from .postgres import query
from .programs import ROOT, free_port
from .proxy import Proxy
from .waiting import wait_until


class Cluster(contextlib.ExitStack):
    def __init__(self, url, folder):
        super().__init__()
        self.url, self.folder = url, folder
        self.admin = secrets.token_hex(24)
        self.nodes = []

    def add_node(self, *flags):
        data = self.folder / f"node-{len(self.nodes)}"
        node = Proxy(data, "--store", self.url, *flags, env={"CORDON_ADMIN_TOKEN": self.admin})
        self.nodes.append(node)
        self.callback(node.stop)
        return node.start()

    def sql(self, statement):
        return query(self.url, statement)

    def owner(self, run):
        """The running node that owns the run, or None."""
        rows = self.sql(f"SELECT url FROM nodes JOIN runs ON id = owner WHERE run_id = '{run.id}'")
        for node in self.nodes:
            if node.process and rows == [("http://{}:{}".format(*node.address),)]:
                return node
        return None

    def await_renewals(self, count):
        """Waits until every node has renewed its lease that many more times."""
        before = dict(self.sql("SELECT id, renewals FROM nodes"))
        rows = "SELECT id, renewals FROM nodes"
        wait_until(lambda: all(n >= before.get(node, 0) + count for node, n in self.sql(rows)))

    @contextlib.contextmanager
    def hanging(self, *runs):
        """Any statement that commits to these runs hangs. Gives a function that waits for one."""
        names = ", ".join(f"'{run.id}'" for run in runs)
        self.sql(f"""CREATE FUNCTION hang() RETURNS trigger LANGUAGE plpgsql SET lock_timeout = 0
            AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN new; END';
            CREATE TRIGGER hang BEFORE UPDATE OF head ON runs FOR EACH ROW
            WHEN (new.run_id IN ({names})) EXECUTE FUNCTION hang()""")
        with psycopg.connect(self.url) as locker:
            locker.execute("SELECT pg_advisory_xact_lock(1)")
            yield lambda: wait_until(self.waiting_for_locks)

    def waiting_for_locks(self):
        return self.sql("SELECT pid FROM pg_locks WHERE NOT granted")

    def balance(self):
        """Starts HAProxy with the configuration that users get, and returns its address."""
        address = ("127.0.0.1", free_port())
        ports = [address[1], *(node.address[1] for node in self.nodes)]
        config = (ROOT / "deploy" / "haproxy.cfg").read_text()
        for offset, port in enumerate(ports):
            config = config.replace(f"127.0.0.1:{7420 + offset}\n", f"127.0.0.1:{port}\n")
        assert len(ports) == 4 and ":742" not in config
        (self.folder / "haproxy.cfg").write_text(config)
        program = shutil.which("haproxy", path=os.environ["PATH"] + ":/usr/sbin")
        command = [program, "-db", "-q", "-f", self.folder / "haproxy.cfg"]
        self.callback(self.enter_context(subprocess.Popen(command)).terminate)
        wait_until(lambda: is_listening(address))
        return Balancer(address, self.nodes[0])


class Balancer:
    """Stands in for a Run's proxy. HAProxy's own error pages raise ConnectionError."""

    def __init__(self, address, node):
        self.address, self.data = address, node.data

    def call(self, method, target, token=None, body=None, headers=None):
        connection = open_request(self.address, method, target, token, body, headers)
        with contextlib.closing(connection):
            answer = Answer(connection.getresponse())
        if answer.status >= 500 and answer.media_type == "text/html":
            raise ConnectionError(answer)
        check_answer(method, target, answer)
        return answer


def is_listening(address):
    with contextlib.suppress(ConnectionError), connect(address):
        return True
    return False


def frozen(node):
    return frozen_processes([node.process.pid])


@contextlib.contextmanager
def frozen_database(postgres, url):
    """Its machine still accepts connections and bytes, and nothing answers."""
    pids = [int((postgres.folder / "postmaster.pid").read_text().split()[0])]
    pids += [pid for (pid,) in query(url, "SELECT pid FROM pg_stat_activity")]
    with frozen_processes(pids):
        yield


@contextlib.contextmanager
def frozen_processes(pids):
    def tell(number):
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)

    tell(signal.SIGSTOP)
    try:
        yield
    finally:
        tell(signal.SIGCONT)
