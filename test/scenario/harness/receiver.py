"""A mock agent: an HTTP server that notes what it gets and replies as told."""

import contextlib
import socket
import threading
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .waiting import PATIENCE, wait_until


@dataclass
class Received:
    method: str
    target: str
    headers: Message
    body: bytes
    connection: int  # The proxy's port, which tells connections apart.
    socket: socket.socket


@dataclass
class Reply:
    body: bytes = b""
    status: int = 200
    headers: dict = field(default_factory=dict)

    def __iter__(self):
        headers = {"Content-Length": len(self.body), **self.headers}
        lines = [f"HTTP/1.1 {self.status} Mock"]
        lines += [f"{name}: {value}" for name, value in headers.items()]
        yield "\r\n".join([*lines, "", ""]).encode() + self.body


HANG_UP = ()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def receive(self):
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        port = self.client_address[1]
        message = Received(self.command, self.path, self.headers, body, port, self.connection)
        self.server.received.append(message)
        reply = self.server.reply
        if callable(reply):
            reply = reply(message)
        self.close_connection = not isinstance(reply, Reply)
        for piece in reply:
            self.wfile.write(piece)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = do_HEAD = do_OPTIONS = receive


class Receiver(ThreadingHTTPServer):
    """Set `reply` to a Reply, to pieces of raw bytes after which the connection
    closes (HANG_UP has none), or to a function from the message to either."""

    request_queue_size = 512

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}/"
        self.received = []
        self.reply = Reply()
        self.released = threading.Event()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    @property
    def bodies(self):
        return [message.body for message in self.received]

    def wait_for(self, count):
        wait_until(lambda: len(self.received) >= count)

    def hold(self, reply):
        """Keeps each reply back until release()."""

        def when_released(_message):
            self.released.wait(PATIENCE)
            return reply

        self.released.clear()
        self.reply = when_released

    def release(self):
        self.released.set()

    def close(self):
        self.release()
        self.socket.shutdown(socket.SHUT_RDWR)  # Wakes serve_forever at once.
        self.shutdown()
        self.server_close()
