"""The series that /metrics shows."""

from prometheus_client.parser import text_string_to_metric_families


class Scrape:
    def __init__(self, proxy):
        answer = proxy.call("GET", "/metrics", proxy.admin).expect(200)
        assert answer.headers["Content-Type"].startswith("text/plain; version=0.0.4")
        self.text = answer.body.decode()
        self.families = list(text_string_to_metric_families(self.text))
        self.samples = [sample for family in self.families for sample in family.samples]

    def __call__(self, name, **labels):
        (value,) = [s.value for s in self.samples if (s.name, s.labels) == (name, labels)]
        return value

    def by(self, name, label, **others):
        """The values above 0, by one of their labels."""
        samples = [s for s in self.samples if s.name == name and others.items() <= s.labels.items()]
        return {sample.labels[label]: sample.value for sample in samples if sample.value}
