"""Half of the runs send OpenTelemetry spans. Each span must agree with the entry that it names."""

from harness.collector import Collector

from . import Feature


def has_passed(entry):
    stopped = entry["event"] == "refusal" or entry.get("dropped") or entry.get("refused")
    return not stopped and entry.get("admitted", True)


class Spans(Feature):
    def __init__(self, stage):
        super().__init__(stage)
        self.collector = stage.closing(Collector())
        self.is_on = stage.chance(0.5)
        if self.is_on:
            stage.env |= self.collector.env

    def audit(self):
        journal = self.stage.journal
        # A batch that is on its way at a stop is sent again, with the same ids.
        spans = {span.id: span for span in self.collector.spans() if span.seq is not None}.values()
        assert bool(spans) == self.is_on
        places = [journal.starts[span["cordon.run"]] + span.seq for span in spans]
        assert len(set(places)) == len(places)
        for span, place in zip(spans, places, strict=True):
            entry = journal.entries[place]
            assert (span.verdict == "passed") == has_passed(entry), (span, entry)
            assert span["cordon.sender"] in (None, entry.get("sender")), (span, entry)
