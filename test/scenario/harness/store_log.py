"""The store's log as an auditor sees it, checked apart from Cordon's code."""

import hashlib
import re
from base64 import b64decode
from typing import NamedTuple

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from .evidence import canonical

LEAF = re.compile(
    rb"cordon/v1 (made|found|checkpoint|sealed|deleted) ([\w-]+) ([1-9]\d*) (\d+)"
    rb" \d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ [0-9a-f]{64}"
)


def sha256(*parts):
    return hashlib.sha256(b"".join(parts)).digest()


def left_size(size):
    return 1 << (size - 1).bit_length() - 1


def root_of(leaves):
    """This and the next two are the definitions of RFC 6962, section 2.1."""
    if len(leaves) < 2:
        return sha256(b"\0", leaves[0]) if leaves else sha256()
    k = left_size(len(leaves))
    return sha256(b"\1", root_of(leaves[:k]), root_of(leaves[k:]))


def path_of(index, leaves):
    if len(leaves) == 1:
        return []
    k = left_size(len(leaves))
    if index < k:
        return [*path_of(index, leaves[:k]), root_of(leaves[k:])]
    return [*path_of(index - k, leaves[k:]), root_of(leaves[:k])]


def consistency_of(old, leaves, is_whole=True):
    if old == len(leaves):
        return [] if is_whole else [root_of(leaves)]
    k = left_size(len(leaves))
    if old <= k:
        return [*consistency_of(old, leaves[:k], is_whole), root_of(leaves[k:])]
    return [*consistency_of(old - k, leaves[k:], False), root_of(leaves[:k])]


class Leaf(NamedTuple):
    event: str
    run: str
    use: int
    entries: int

    @classmethod
    def read(cls, line):
        event, run, use, entries = LEAF.fullmatch(line).groups()
        return cls(event.decode(), run.decode(), int(use), int(entries))


def ask(proxy, path):
    return proxy.call("GET", "/v1/log" + path, proxy.admin).expect(200)


def hashes(proxy, path):
    return [b64decode(each) for each in ask(proxy, "/proofs/" + path).json["hashes"]]


class Log:
    """All of a proxy's log at one moment. Making one checks its signature, its root, and that each
    run's leaves are in an order that can be."""

    def __init__(self, proxy):
        self.vkey, self.text = ask(proxy, "").json["vkey"], ask(proxy, ".txt").body
        self.origin = self.vkey.split("+")[0]
        assert re.fullmatch("cordon-log/[0-9a-f]{32}", self.origin)
        lines, self.checkpoint = (b"\n" + self.text).split(b"\n\n", 1)
        self.lines = lines.split(b"\n")[1:]
        self.leaves = [Leaf.read(line) for line in self.lines]
        assert self.size_of(self.checkpoint) == len(self.lines)
        uses, ends = {}, set()
        for event, run, use, _ in self.leaves:
            if event in ("made", "found"):
                assert use == 1 or ("deleted", run, use - 1) in ends
                uses[run] = uses.get(run, 0) + 1
            assert use == uses[run] and ("deleted", run, use) not in ends
            if event in ("sealed", "deleted"):
                assert (event, run, use) not in ends
                ends.add((event, run, use))

    def size_of(self, checkpoint):
        """Asserts that it is a signed checkpoint of this log."""
        text, signatures = checkpoint.split(b"\n\n")
        origin, size, root = text.split(b"\n")
        _, name, signature = signatures.split(b"\n")[0].split()
        _, key_id, key = self.vkey.split("+", 2)
        signature, key = b64decode(signature), b64decode(key)
        assert origin == name == self.origin.encode()
        assert signature[:4] == bytes.fromhex(key_id) == sha256(origin, b"\n", key)[:4]
        Ed25519PublicKey.from_public_bytes(key[1:]).verify(signature[4:], text + b"\n")
        assert b64decode(root) == root_of(self.lines[: int(size)])
        return int(size)

    def extends(self, older):
        return self.origin == older.origin and self.lines[: len(older.lines)] == older.lines

    def acts(self, run_id):
        """The events of this id, without its checkpoints."""
        return [each.event for each in self.leaves if each.run == run_id and is_act(each)]

    def proves(self, proof, checkpoint, last_entry):
        """Holds a tlog-proof to a run's checkpoint.txt and last entry, giving its leaf."""
        head, note = proof.split(b"\n\n", 1)
        _, extra, index, *path = head.split(b"\n")
        extra, index = b64decode(extra.removeprefix(b"extra ")), int(index.removeprefix(b"index "))
        salt, line = extra[:32], extra[32:]
        assert line == self.lines[index]
        assert [*map(b64decode, path)] == path_of(index, self.lines[: self.size_of(note)])
        origin, size = checkpoint.split(b"\n")[:2]
        committed = salt, origin, b"\n", size, b"\n", sha256(canonical(last_entry))
        assert line.endswith(sha256(b"cordon/v1 commitment\n", *committed).hex().encode())
        assert self.leaves[index].entries == int(size)
        return self.leaves[index]


def is_act(leaf):
    return leaf.event != "checkpoint"


def proved(run, **query):
    """The leaf that the run's served proof is for."""
    proof = run.get("/checkpoint.tlog-proof", **query).expect(200).body
    checkpoint = run.get("/checkpoint.txt", **query).expect(200).body
    last = run.get("/record.json", **query).json["entries"][-1]
    return Log(run.proxy).proves(proof, checkpoint, last)
