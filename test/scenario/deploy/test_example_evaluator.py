"""deploy/examples/evaluator/, with its real model, beside a real proxy."""

import contextlib
import json
import subprocess
from collections import Counter

import pytest
from harness import in_background
from harness.programs import ROOT
from harness.witness import LONG

EXAMPLE = ROOT / "deploy" / "examples" / "evaluator"
INSTALL_SECONDS = 600
OUTCOMES = {201: "allowed", 202: "held", 403: "denied"}

pytestmark = pytest.mark.skipif(not LONG, reason="it downloads a model: set CORDON_LONG=1")


@pytest.fixture
def evaluator_url():
    command = [EXAMPLE / "run.sh", "serve", "--port", "0"]
    with contextlib.ExitStack() as stack:
        process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        stack.callback(process.kill)
        banner = in_background(process.stdout.readline).result(INSTALL_SECONDS)
        assert banner.startswith("listening on ")
        yield banner.split()[-1]


def test_the_proxy_rules_as_the_report_and_the_manual_say(proxy, evaluator_url):
    counts = Counter()
    for scope in json.loads((EXAMPLE / "cases.json").read_bytes())["scopes"]:
        if scope["half"] != "report":
            continue
        # A busy machine must not turn an answer into a hold.
        run = proxy.create_run(intent={"evaluator": {"url": evaluator_url, "timeoutMs": 10000}})
        entries = [{"description": text} for text in scope["descriptions"]]
        terms = {"purpose": "A case", "sponsor": "lead", "scope": entries}
        run.call("PUT", "/intents/coder", run.defence, terms).expect(200)
        for case in scope["cases"]:
            call = {"tool": "act", "action": case["action"]}
            status = run.call("POST", "/tool-calls", run.tokens["coder"], call).status
            counts[case["label"], case["hard"], OUTCOMES[status]] += 1
        assert "at a cosine of" in run.get("/flight-recorder").expect(200).body.decode()

    report = subprocess.check_output(
        [EXAMPLE / "run.sh", "report"], text=True, timeout=INSTALL_SECONDS
    )
    manual = (ROOT / "docs" / "intent.md").read_text()
    assert "other thresholds" not in report
    for label in "within", "outside":
        for hard, kind in enumerate(("plain", "hard")):
            row = [f"{label}, {kind}", *(str(counts[label, hard, o]) for o in OUTCOMES.values())]
            assert " ".join(row) in " ".join(report.split())
            assert f"| {' | '.join(row)} |" in manual
