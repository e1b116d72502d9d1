"""Kept content is what its entry says. The exports hold it all, and cordon-verify checks them."""

import base64

from harness import digest

from . import ALONE, Feature, action


class Content(Feature):
    def __init__(self, stage):
        super().__init__(stage)
        if stage.chance(0.5):
            stage.settings["keep"] = {"days": 1}

    def actions(self):
        return super().actions() if "keep" in self.stage.settings else []

    @action(4, ALONE)
    def read_content(self):
        """A crash may lose content, since it is written apart from its entry."""
        stage, journal = self.stage, self.stage.journal
        end = journal.end()
        run_id, last = journal.place(end - 1)
        for entry in journal.entries[end - 1 - min(last, 5) : end]:
            target = f"/v1/runs/{run_id}/entries/{entry['seq']}/content"
            call = stage.finish(stage.start("GET", target, stage.run.defence))
            assert call.status in (200, 404, 503), call.body
            if call.status == 200 and not self.matches(entry, call):
                stage.breach("wrong content", f"{entry} has {call.body[:200]}")

    def matches(self, entry, call):
        kept = call.json
        self.stage.outcomes.add(f"kept {entry['event']}")
        if entry["event"] == "tool_call":
            texts = self.stage.marks.find(str(kept.get("arguments")).encode())
            return all(text.speaker == entry["agent"] for text in texts)
        body = kept["body"].encode() if "body" in kept else base64.b64decode(kept["bodyBase64"])
        return digest(body) == entry.get("bodyDigest", digest(body))
