"""The peer of cordon-verify: loads a record and hashes each entry, and checks nothing."""

import hashlib
import json
import sys

with open(sys.argv[1], "rb") as file:
    entries = json.load(file)["entries"]
canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode
for entry in entries:
    digest = hashlib.sha256(canonical(entry).encode()).hexdigest()
print(len(entries), digest)
