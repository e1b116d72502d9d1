"""Exports each run once, verifies it, and notes the outages that its signed manifest records."""

import base64
import json

from harness import verify


class Exports:
    def __init__(self, proxy, journal, with_content):
        self.proxy, self.journal = proxy, journal
        self.flags = ["--with-content"] * with_content
        self.folder = proxy.data.with_name(proxy.data.name + "-exports")
        self.folder.mkdir()
        self.key = self.folder / "key.pem"
        self.key.write_text(proxy.offline("key").stdout)
        self.open_outages = []  # The first and last position of each that failed open.

    def take(self, run_id):
        folder = self.folder / run_id
        if folder.exists():
            return
        self.proxy.offline("export", run_id, "--out", folder, *self.flags)
        entries = verify(folder, self.key).record["entries"]
        self.journal.end()
        start = self.journal.starts[run_id]
        assert entries == self.journal.entries[start : start + len(entries)]
        envelope = json.loads((folder / "manifest.dsse.json").read_bytes())
        manifest = json.loads(base64.b64decode(envelope["payload"]))["predicate"]
        for note in manifest["outages"]:
            position = start + note["seq"] + 1
            if note["failurePosture"] != "fail_open":
                continue
            if note["type"] == "outage":
                assert "defendedThroughout" not in manifest["claimsDeclared"] or any(
                    claim["claim"] == "defendedThroughout" for claim in manifest["claimsWithdrawn"]
                )
                self.open_outages.append([position, start + len(entries)])
            elif note["type"] == "outage-ended":
                self.open_outages[-1][1] = position
