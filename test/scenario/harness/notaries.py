"""A mock witness and a timestamp authority on loopback, which a test can make misbehave."""

import hashlib
import tempfile
import threading
import time
from base64 import b64decode, b64encode
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from .peers import output_of
from .receiver import Receiver, Reply


def is_consistent(old_size, old_root, size, root, proof):
    """RFC 9162, section 2.1.4.2."""
    if old_size in (0, size):
        return not proof and (old_size == 0 or old_root == root)
    if old_size & (old_size - 1) == 0:
        proof = [old_root, *proof]
    old, new = old_size - 1, size - 1
    while old & 1:
        old, new = old >> 1, new >> 1
    first = second = proof[0] if proof else b""
    for sibling in proof[1:]:
        if old & 1 or old == new:
            first = hashlib.sha256(b"\1" + sibling + first).digest()
            second = hashlib.sha256(b"\1" + sibling + second).digest()
            while old and not old & 1:
                old, new = old >> 1, new >> 1
        else:
            second = hashlib.sha256(b"\1" + second + sibling).digest()
        old, new = old >> 1, new >> 1
    return (first, second, new) == (old_root, root, 0)


class MockWitness(Receiver):
    """Follows C2SP's tlog-witness for one log, whose signature it does not check. Set `reply` to
    make it misbehave, and back to `honest`. Give a proxy `*flags`."""

    def __init__(self, name="witness.example"):
        super().__init__()
        self.name, self.key = name, Ed25519PrivateKey.generate()
        public = b"\4" + self.key.public_key().public_bytes_raw()
        self.key_id = hashlib.sha256(name.encode() + b"\n" + public).digest()[:4]
        self.vkey = f"{name}+{self.key_id.hex()}+{b64encode(public).decode()}"
        self.flags = ("--witness", f"{self.url}={self.vkey}")
        self.size, self.root = 0, b""
        self.lock = threading.Lock()
        self.reply = self.honest

    def cosign(self, note, key=None, when=None):
        """The line that cosigns a checkpoint, given with or without its signatures."""
        when = int(time.time()) if when is None else when
        text = note.split(b"\n\n")[0].removesuffix(b"\n") + b"\n"
        signature = (key or self.key).sign(b"cosignature/v1\ntime %d\n%s" % (when, text))
        encoded = b64encode(self.key_id + when.to_bytes(8, "big") + signature).decode()
        return f"— {self.name} {encoded}\n".encode()

    def honest(self, message):
        assert (message.method, message.target) == ("POST", "/add-checkpoint")
        head, note = message.body.split(b"\n\n", 1)
        old, *proof = head.split(b"\n")
        old = int(old.removeprefix(b"old "))
        _origin, size, root = note.split(b"\n")[:3]
        size, root = int(size), b64decode(root)
        with self.lock:
            if old > size:
                return Reply(status=400)
            if old != self.size:
                return Reply(b"%d\n" % self.size, 409, {"Content-Type": "text/x.tlog.size"})
            if not is_consistent(old, self.root, size, root, [*map(b64decode, proof)]):
                return Reply(status=422)
            self.size, self.root = size, root
        return Reply(self.cosign(note))


SETTINGS = """
[tsa]
default_tsa = authority
[authority]
serial = serial
signer_cert = tsa.pem
signer_key = tsa.key
signer_digest = sha256
default_policy = 1.2.3.4.1
digests = sha256
ess_cert_id_alg = sha256
"""


class Authority(Receiver):
    """`openssl ts` behind HTTP. `ca` is the file of its root. Set `reply` to make it misbehave, and
    back to `honest`. Give a proxy `*flags`."""

    def __init__(self):
        super().__init__()
        self.scratch = tempfile.TemporaryDirectory()
        self.folder = Path(self.scratch.name)
        self.ca = self.folder / "ca.pem"
        (self.folder / "tsa.cnf").write_text(SETTINGS)
        new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc"
        self.openssl(f"{new} -subj /CN=root.example -keyout ca.key -out ca.pem")
        self.openssl(
            f"{new} -subj /CN=time.example -keyout tsa.key -out tsa.pem -CA ca.pem -CAkey ca.key"
            " -addext basicConstraints=CA:FALSE -addext extendedKeyUsage=critical,timeStamping"
        )
        self.flags = ("--timestamp-url", self.url)
        self.lock = threading.RLock()
        self.reply = self.honest

    def openssl(self, arguments):
        return output_of("openssl", *arguments.split(), cwd=self.folder)

    def answer(self, query):
        with self.lock:
            (self.folder / "query").write_bytes(query)
            self.openssl("ts -reply -config tsa.cnf -queryfile query -out reply")
            return (self.folder / "reply").read_bytes()

    def stamp(self, data):
        """A TimeStampResp for some bytes, got without Cordon."""
        with self.lock:
            self.openssl(
                f"ts -query -sha256 -cert -digest {hashlib.sha256(data).hexdigest()} -out query"
            )
            return self.answer((self.folder / "query").read_bytes())

    def honest(self, message):
        assert message.headers["Content-Type"] == "application/timestamp-query"
        return Reply(
            self.answer(message.body), 200, {"Content-Type": "application/timestamp-reply"}
        )

    def verify(self, data, token):
        """Asserts that `openssl ts` accepts the token for the data."""
        with self.lock:
            (self.folder / "data").write_bytes(data)
            (self.folder / "token").write_bytes(token)
            self.openssl("ts -verify -data data -in token -CAfile ca.pem")

    def close(self):
        super().close()
        self.scratch.cleanup()
