"""A store's log, as the holder of the signing key could write it, worked out apart from Cordon."""

import json
import secrets
from base64 import b64encode
from hashlib import sha256

from .evidence import digest


def _half(leaves):
    return 1 << (len(leaves) - 1).bit_length() - 1


def tree_root(leaves):
    """RFC 6962, section 2.1."""
    if len(leaves) <= 1:
        return sha256(b"\0" + leaves[0] if leaves else b"").digest()
    half = _half(leaves)
    return sha256(b"\1" + tree_root(leaves[:half]) + tree_root(leaves[half:])).digest()


def inclusion_path(leaves, index):
    """RFC 6962, section 2.1.1."""
    if len(leaves) == 1:
        return []
    left, right = leaves[: _half(leaves)], leaves[_half(leaves) :]
    if index < len(left):
        return [*inclusion_path(left, index), tree_root(right)]
    return [*inclusion_path(right, index - len(left)), tree_root(left)]


def leaf(event, run_id, use=1, entries=1, commitment="0" * 64):
    return f"cordon/v1 {event} {run_id} {use} {entries} 2026-01-02T03:04:05Z {commitment}".encode()


class History:
    """The leaves that are true of the run in an export."""

    def __init__(self, folder):
        self.record = json.loads((folder / "record.json").read_bytes())
        self.origin = (folder / "checkpoint.txt").read_bytes().split(b"\n")[0]
        self.salt = secrets.token_bytes(32)

    def leaf(self, event, entries, use=1, head=None):
        if head is None:
            last = self.record["entries"][entries - 1]
            head = bytes.fromhex(digest(last)[7:]) if entries else bytes(32)
        text = b"cordon/v1 commitment\n%s%s\n%d\n%s" % (self.salt, self.origin, entries, head)
        return leaf(event, self.record["runId"], use, entries, sha256(text).hexdigest())


class Log:
    def __init__(self, key, leaves, witnesses=(), origin="cordon-log/" + "ab" * 16):
        self.key, self.leaves, self.witnesses, self.origin = key, leaves, witnesses, origin

    def checkpoint(self):
        name = self.origin.encode()
        body = b"%s\n%d\n%s\n" % (name, len(self.leaves), b64encode(tree_root(self.leaves)))
        hint = sha256(name + b"\n\1" + self.key.public_key().public_bytes_raw()).digest()[:4]
        line = f"\N{EM DASH} {self.origin} ".encode() + b64encode(hint + self.key.sign(body))
        cosignatures = [witness.cosign(body, when=1800000000) for witness in self.witnesses]
        return b"".join([body, b"\n", line, b"\n", *cosignatures])

    def text(self):
        return b"\n".join([*self.leaves, b"", self.checkpoint()])

    def proof(self, index, salt):
        extra = b"extra " + b64encode(salt + self.leaves[index])
        path = map(b64encode, inclusion_path(self.leaves, index))
        lines = [b"c2sp.org/tlog-proof@v1", extra, b"index %d" % index, *path, b""]
        return b"\n".join([*lines, self.checkpoint()])
