"""Both ends of the proxy on one thread, so that only the generator decides who speaks next."""

import contextlib
import json
import selectors
import socket
import time

from harness import PATIENCE

EVENT_STREAM = "text/event-stream"


def encode(body):
    if isinstance(body, dict):
        body = json.dumps(body)
    return body.encode() if isinstance(body, str) else body


def head(first_line, headers):
    lines = [f"{name}: {value}" for name, value in headers.items()]
    return "\r\n".join([first_line, *lines, "Connection: close", "", ""]).encode()


class Wire:
    """Listens for the mocks, and reads every socket."""

    def __init__(self, on_connection):
        self.on_connection = on_connection
        self.selector = selectors.DefaultSelector()
        self.listener = socket.create_server(("127.0.0.1", 0), backlog=512)
        self.url = f"http://127.0.0.1:{self.listener.getsockname()[1]}/"
        self.selector.register(self.listener, selectors.EVENT_READ, self.accept)

    def accept(self):
        self.on_connection(self.listener.accept()[0])

    def read(self, seconds):
        ready = self.selector.select(seconds)
        for key, _ in ready:
            key.data()
        return bool(ready)

    def read_until(self, condition, awaited):
        """Reads until the condition holds and no socket has anything more."""
        deadline = time.monotonic() + PATIENCE
        while self.read(0) or not condition():
            assert time.monotonic() < deadline, f"waited in vain for {awaited}"
            if not condition():
                self.read(PATIENCE)

    def close(self):
        for key in list(self.selector.get_map().values()):
            key.fileobj.close()
        self.selector.close()


class Connection:
    """Carries one request and its answer. `on_progress` hears of each read, and of the end."""

    def __init__(self, wire, connected, on_progress):
        self.wire, self.socket, self.on_progress = wire, connected, on_progress
        self.open = True
        self.unparsed = b""
        self.head = None  # The bytes of the first line and the headers that came in.
        self.headers = {}  # By their names in lower case.
        self.body = b""
        connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        wire.selector.register(connected, selectors.EVENT_READ, self.read)

    def read(self):
        data = b""
        with contextlib.suppress(ConnectionError):
            data = self.socket.recv(65536)
        self.unparsed += data
        self.parse()
        if not data:
            self.close()
        self.on_progress(self)

    def parse(self):
        if self.head is None:
            if b"\r\n\r\n" not in self.unparsed:
                return
            self.head, _, self.unparsed = self.unparsed.partition(b"\r\n\r\n")
            fields = (line.partition(":") for line in self.head.decode().split("\r\n")[1:])
            self.headers = {name.lower(): value.strip() for name, _, value in fields}
        if self.headers.get("transfer-encoding") != "chunked":
            self.body, self.unparsed = self.body + self.unparsed, b""
        while b"\r\n" in self.unparsed:
            digits, _, rest = self.unparsed.partition(b"\r\n")
            if len(rest) < (size := int(digits, 16)) + 2:
                return
            self.body, self.unparsed = self.body + rest[:size], rest[size + 2 :]

    @property
    def is_whole(self):
        return self.head is not None and len(self.body) >= int(
            self.headers.get("content-length", 0)
        )

    @property
    def json(self):
        return json.loads(self.body)

    def send(self, data):
        with contextlib.suppress(ConnectionError):  # The next read finds the connection closed.
            self.socket.sendall(encode(data))

    def close(self):
        if self.open:
            self.open = False
            self.wire.selector.unregister(self.socket)
            self.socket.close()


class Call(Connection):
    """A client's request to the proxy."""

    def start(self, method, target, token, body, headers):
        body = encode(body)
        own = {"Host": "cordon", "Authorization": f"Bearer {token}", "Content-Length": len(body)}
        self.sent = head(f"{method} {target} HTTP/1.1", own | headers) + body
        self.send(self.sent)

    @property
    def status(self):
        return int(self.head.split()[1]) if self.head else None

    @property
    def is_stream(self):
        return self.headers.get("content-type", "").startswith(EVENT_STREAM)


class Request(Connection):
    """The proxy's request to a mock."""

    script = None  # The mock's generator, which each release advances.
    awaited = None  # The marker of a stream's event that has not yet reached the client.

    @property
    def target(self):
        return self.head.split()[1].decode()

    @property
    def sender(self):
        return self.headers["cordon-sender"]

    def reply(self, body=b"", status=200, headers=None):
        kind = {"Content-Type": "application/json"} if isinstance(body, dict) else {}
        body = encode(body)
        headers = kind | (headers or {}) | {"Content-Length": len(body)}
        self.send(head(f"HTTP/1.1 {status} Mock", headers) + body)

    def begin_stream(self, headers=None):
        self.send(head("HTTP/1.1 200 Mock", (headers or {}) | {"Content-Type": EVENT_STREAM}))
