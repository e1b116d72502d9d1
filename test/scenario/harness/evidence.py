"""Canonical bytes and digests, worked out apart from Cordon, and verified exports."""

import hashlib
import json
from dataclasses import dataclass

from .programs import run_program


def canonical(value):
    return json.dumps(value, sort_keys=True, separators=(",", ":")).encode()


def digest(value):
    """The digest of some bytes, or of a JSON value's canonical bytes."""
    data = value if isinstance(value, bytes) else canonical(value)
    return "sha256:" + hashlib.sha256(data).hexdigest()


@dataclass
class Export:
    record: dict
    receipt: dict


def verify(folder, key=None):
    """Asserts that cordon-verify allows the record and receipt in a folder, or with
    a key, all the files of a signed export."""
    paths = [folder / "record.json", folder / "receipt.json"]
    target = [folder, "--key", key] if key else [paths[0]]
    done = run_program("cordon-verify", *target, "--json")
    assert done.returncode == 0, f"{folder}: {done.stdout}{done.stderr}"
    verdict = json.loads(done.stdout)
    assert verdict == {"decision": "allow", "reason": "blast_radius_consistent"}
    return Export(*(json.loads(path.read_bytes()) for path in paths))
