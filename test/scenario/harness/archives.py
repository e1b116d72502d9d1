"""Tar files and long signed records, made apart from Cordon."""

import tarfile
from hashlib import sha256

from .evidence import canonical
from .signing import sign, statement_of

CONTRACT = "https://probityai.github.io/agent-evidence-vectors/predicate/v1/containment-journal"
END = bytes(1024)


def member(name, data=b"", form=tarfile.PAX_FORMAT, **fields):
    """The blocks of one member. Joined, and followed by END, members are an archive."""
    info = tarfile.TarInfo(name)
    for field, value in ({"size": len(data)} | fields).items():
        setattr(info, field, value)
    return info.tobuf(form) + data + bytes(-len(data) % 512)


def long_record(key, deliveries):
    """A record and its envelope. The body of each delivery is its entry's number."""
    first = {"at": "2026-01-01T00:00:00Z", "edges": [["a", "b"]], "event": "topology", "seq": 0}
    entries = [canonical(first | {"prev": "sha256:" + "0" * 64})]
    for seq in range(1, deliveries + 1):
        body, prev = (sha256(data).hexdigest().encode() for data in (b"%d" % seq, entries[-1]))
        entries.append(
            b'{"at":"2026-01-01T00:00:00Z","bodyDigest":"sha256:%s","dropped":false,'
            b'"edgeInForce":true,"event":"delivery","prev":"sha256:%s","receiver":"b",'
            b'"sender":"a","seq":%d}' % (body, prev, seq)
        )
    outline = {"agents": ["a", "b"], "claims": {}, "contractId": CONTRACT, "entries": ["*"]}
    outline |= {"enforcement": "enforced", "messageFields": ["body"], "runId": "long"}
    record = canonical(outline).replace(b'"*"', b",".join(entries))
    statement = statement_of(outline) | {"predicate": "*"}
    for subject, data in zip(statement["subject"], (record, entries[-1]), strict=True):
        subject["digest"]["sha256"] = sha256(data).hexdigest()
    return record, sign(key, canonical(statement).replace(b'"*"', record))
