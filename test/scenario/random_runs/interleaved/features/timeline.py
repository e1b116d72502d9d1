"""A search of the timeline, paged backwards, finds exactly the entries that the journal has."""

from urllib.parse import urlencode

from . import ALONE, Feature, action

PAGES = 3


class Timeline(Feature):
    @action(3, ALONE)
    def search_timeline(self):
        stage, journal = self.stage, self.stage.journal
        end = journal.end()
        run_id, last = journal.place(end - 1)
        entries = journal.entries[end - 1 - last : end]
        digests = [entry["bodyDigest"] for entry in entries if "bodyDigest" in entry]
        if not digests:
            return
        digest, found, before = self.rng.choice(digests), [], last + 1
        for _ in range(PAGES):
            query = urlencode({"search": digest[:24], "kind": "message", "before": before})
            target = f"/v1/runs/{run_id}/timeline?{query}&limit=2"
            call = stage.finish(stage.start("GET", target, stage.run.auditor))
            if call.status == 503:  # The stage asks whether there was a reason.
                return
            assert call.status == 200, call.body
            found = [item["entry"] for item in call.json["timeline"]] + found
            if not (before := call.json["next"] or 0):
                break
        if found != [entry for entry in entries[before:] if entry.get("bodyDigest") == digest]:
            stage.breach("wrong search", f"{target} and the pages before it gave {found}")
