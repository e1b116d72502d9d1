"""HTTP clients: an ordinary one, one for exact bytes, and one for event streams."""

import contextlib
import functools
import http.client
import json
import socket
from dataclasses import dataclass

from .contract import check_answer
from .waiting import PATIENCE


class TlsAddress(tuple):
    """A host and port that speak TLS, with the client's `context`."""

    context = None


def connect(address):
    plain = socket.create_connection(address, timeout=PATIENCE)
    plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if isinstance(address, TlsAddress):
        return address.context.wrap_socket(plain, server_hostname=address[0])
    return plain


class Answer:
    def __init__(self, response):
        self.status = response.status
        self.headers = response.headers
        self.media_type = self.headers.get("Content-Type", "").partition(";")[0]
        self.body = response.read()

    def __repr__(self):
        return f"<{self.status} {self.body[:400]!r}>"

    @functools.cached_property
    def json(self):
        return json.loads(self.body)

    @property
    def code(self):
        """The problem's code, or None when this is not a problem."""
        is_problem = self.media_type == "application/problem+json" and self.body
        return self.json["code"] if is_problem else None

    def expect(self, status, code=None, naming=None):
        """Asserts the status, and the problem's code and a part of its detail."""
        assert self.status == status, self
        assert code is None or self.code == code, self
        assert naming is None or naming in self.json["detail"], self
        return self


def open_request(address, method, target, token, body=None, headers=None):
    headers = dict(headers or {})
    if token is not None:
        headers["Authorization"] = f"Bearer {token}"
    if isinstance(body, dict | list):
        body = json.dumps(body)
        headers.setdefault("Content-Type", "application/json")
    if isinstance(body, str):
        body = body.encode()
    connection = http.client.HTTPConnection(*address, timeout=PATIENCE)
    connection.sock = connect(address)
    # A refusal can come, and the connection close, before the whole body is sent.
    with contextlib.suppress(BrokenPipeError, ConnectionResetError):
        connection.request(method, target, body, headers)
    return connection


def request(address, method, target, token, body=None, headers=None):
    """Makes one request, and holds its answer to openapi.yaml."""
    connection = open_request(address, method, target, token, body, headers)
    with contextlib.closing(connection):
        answer = Answer(connection.getresponse())
    check_answer(method, target, answer)
    return answer


class RawClient(contextlib.AbstractContextManager):
    """One connection, on which the test chooses every byte."""

    def __init__(self, address):
        self.socket = connect(address)

    def __exit__(self, *_):
        self.socket.close()

    def send(self, data):
        self.socket.sendall(data)

    def start(self, method, target, token, *header_lines, body=b""):
        """Sends a request's head, and as much of its body as is given."""
        self.request = (method, target)
        lines = [f"{method} {target} HTTP/1.1", "Host: cordon"]
        lines += [f"Authorization: Bearer {token}", *header_lines, "", ""]
        self.send("\r\n".join(lines).encode("latin-1") + body)

    def answer(self):
        response = http.client.HTTPResponse(self.socket, method=self.request[0])
        response.begin()
        answer = Answer(response)
        check_answer(*self.request, answer)
        return answer

    def read_to_end(self):
        """Returns what the proxy sends until it closes the connection."""
        data = b""
        with contextlib.suppress(ConnectionResetError):
            while chunk := self.socket.recv(65536):
                data += chunk
        return data


@dataclass
class ServerEvent:
    data: str
    id: str | None = None
    event: str | None = None

    @property
    def json(self):
        return json.loads(self.data)


class OpenStream(contextlib.AbstractContextManager):
    """A connection whose answer is an event stream."""

    def __init__(self, connection):
        self.connection = connection
        self.response = self.connection.getresponse()
        assert self.response.status == 200, self.response.read()
        assert self.response.headers.get_content_type() == "text/event-stream"

    def __exit__(self, *_):
        self.response.close()
        self.connection.close()


class Tail(OpenStream):
    """Iterates over server-sent events until the proxy ends the stream."""

    def __init__(self, address, target, token, headers=None):
        headers = {"Accept": "text/event-stream", **(headers or {})}
        super().__init__(open_request(address, "GET", target, token, None, headers))

    def __iter__(self):
        return self

    def __next__(self):
        fields = {}
        for line in self.response:
            name, _, value = line.decode().rstrip("\r\n").partition(":")
            if name in ("data", "id", "event"):
                fields[name] = value.removeprefix(" ")
            elif not line.strip() and "data" in fields:
                return ServerEvent(**fields)
        raise StopIteration

    def take(self, count):
        return [next(self) for _ in range(count)]
