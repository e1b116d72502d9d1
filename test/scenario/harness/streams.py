"""Both ends of a relayed event stream, byte by byte."""

import json
import queue
import re
import select
import threading
import time

from .client import OpenStream, open_request
from .waiting import PATIENCE

HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
KEEP_ALIVE = b":\n\n"  # Cordon sends it between events whenever a stream is silent for long.


def event(data):
    return f"data: {data}\n\n".encode()


def chunk(data):
    return b"%x\r\n%s\r\n" % (len(data), data)


class Source:
    """Makes a Receiver answer one request with a stream that the test feeds."""

    def __init__(self, receiver):
        self.pieces = queue.Queue()
        self.written = 0
        self.closed = threading.Event()  # By the proxy.
        receiver.reply = self.pour

    def pour(self, message):
        yield HEAD
        while True:
            try:
                piece = self.pieces.get(timeout=0.02)
            except queue.Empty:
                if select.select([message.socket], [], [], 0)[0]:
                    return self.closed.set()
                continue
            if piece is None:
                return None
            try:
                message.socket.sendall(piece)
            except OSError:
                return self.closed.set()
            self.written += 1

    def send(self, *pieces):
        for piece in pieces:
            self.pieces.put(chunk(piece))

    def finish(self):
        self.pieces.put(chunk(b""))
        self.hang_up()

    def hang_up(self):
        self.pieces.put(None)

    def wait_until_stalled(self):
        """Returns how many pieces were written when no more would go."""
        before = 0
        deadline = time.monotonic() + PATIENCE
        while not before or before != self.written:
            assert time.monotonic() < deadline
            before = self.written
            time.sleep(0.3)
        return before


class Stream(OpenStream):
    """An agent's request whose answer is a stream."""

    def __init__(self, run, agent, path):
        target, token = run.path + path, run.tokens[agent]
        super().__init__(open_request(run.proxy.address, "POST", target, token, b"go"))

    def expect(self, data):
        for piece in filter(None, re.split(rb"(?<=\n\n)", data)):
            got = self.response.read(len(piece))
            while got.startswith(KEEP_ALIVE):
                got = got.removeprefix(KEEP_ALIVE) + self.response.read(len(KEEP_ALIVE))
            assert got == piece

    def rest(self):
        return re.sub(rb"(\A|(?<=\n\n))(:\n\n)+", b"", self.response.read())

    def expect_error(self, code):
        """All that is left must be one error event. Returns its problem."""
        rest = self.rest()
        head, _, data = rest.partition(b"data: ")
        assert head == b"event: error\n" and data.endswith(b"\n\n"), rest[:400]
        problem = json.loads(data)
        assert problem["code"] == code, problem
        return problem
