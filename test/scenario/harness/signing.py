"""Signed exports, and what the holder of a key can make, worked out apart from Cordon."""

import json
import tempfile
from base64 import b64decode, b64encode
from pathlib import Path

from cryptography.hazmat.primitives import serialization as pem

from .evidence import canonical, digest
from .programs import run_program

PAYLOAD_TYPE = "application/vnd.in-toto+json"
PROOF = "checkpoint.tlog-proof"
SIGNED = ["record.dsse.json", "receipt.dsse.json", "manifest.dsse.json", "checkpoint.txt"]
FILES = ["record.json", "receipt.json", *SIGNED]


def reason(*args):
    """Returns "allow", the reason for a denial, or "refused" when there is no verdict."""
    done = run_program("cordon-verify", *args, "--json")
    if done.returncode == 2:
        assert done.stderr and not done.stdout
        return "refused"
    verdict = json.loads(done.stdout)
    assert (done.returncode, verdict["decision"]) in [(0, "allow"), (1, "deny")]
    return verdict["reason"] if done.returncode else "allow"


def public_pem(key):
    return key.public_key().public_bytes(pem.Encoding.PEM, pem.PublicFormat.SubjectPublicKeyInfo)


def private_pem(key):
    return key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption())


def own_key(proxy):
    if proxy.flag("--store"):
        [(text,)] = proxy.sql("SELECT value FROM facts WHERE kind = 'signing-key'")
        return pem.load_pem_private_key(text, None)
    return pem.load_pem_private_key((proxy.data / "signing-key.pem").read_bytes(), None)


def scratch(proxy, name, data):
    """Writes a file with nothing beside it."""
    path = Path(tempfile.mkdtemp(dir=proxy.data.parent)) / name
    path.write_bytes(data)
    return path


def served_key(proxy):
    return scratch(proxy, "key.pem", proxy.call("GET", "/v1/key").expect(200).body)


def download(run, **query):
    folder = Path(tempfile.mkdtemp(dir=run.proxy.data.parent))
    for name in FILES:
        (folder / name).write_bytes(run.get(f"/{name}", **query).expect(200).body)
    return folder


def download_with_proof(run, **query):
    folder = download(run, **query)
    (folder / PROOF).write_bytes(run.get(f"/{PROOF}", **query).expect(200).body)
    return folder


def statement_of(record):
    subjects = {record["runId"]: record, record["runId"] + "/after": record["entries"][-1]}
    return {
        "_type": "https://in-toto.io/Statement/v1",
        "predicate": record,
        "predicateType": record["contractId"],
        "subject": [{"digest": {"sha256": digest(v)[7:]}, "name": n} for n, v in subjects.items()],
    }


def payload_field(payload):
    return {"payload": b64encode(payload).decode()}


def sign(key, payload):
    signed = b"DSSEv1 28 %s %d %s" % (PAYLOAD_TYPE.encode(), len(payload), payload)
    signatures = [{"sig": b64encode(key.sign(signed)).decode()}]
    return payload_field(payload) | {"payloadType": PAYLOAD_TYPE, "signatures": signatures}


def signed_record(key, record):
    return canonical(sign(key, canonical(statement_of(record))))


def statement_in(envelope):
    return json.loads(b64decode(json.loads(envelope)["payload"]))
