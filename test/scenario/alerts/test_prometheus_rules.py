"""The alert rules in deploy/prometheus/ fire when they should, on metrics that a proxy serves."""

import re

import pytest
import yaml
from harness import Proxy
from harness.peers import output_of, peer
from harness.programs import ROOT

FILE = ROOT / "deploy/prometheus/cordon-rules.yaml"
RULES = {
    rule["alert"]: rule
    for group in yaml.safe_load(FILE.read_text())["groups"]
    for rule in group["rules"]
}
# A sample a minute: all is well for an hour, and then trouble lasts for 40 minutes.
RISES, SET, CLEARED = "0x60 1+1x40", "0x60 2x40", "1x60 0x40"
TROUBLE = {
    "CordonAgentIsolated": {'cordon_events_total{event="isolation"}': RISES},
    "CordonAgentRestored": {'cordon_events_total{event="restoration"}': RISES},
    "CordonActionHeld": {'cordon_events_total{event="hold"}': RISES},
    "CordonOutageBegan": {'cordon_events_total{event="outage"}': RISES},
    "CordonClaimWithdrawn": {'cordon_events_total{event="withdrawn_claim"}': RISES},
    "CordonDefenceOut": {'cordon_outages{source="inspector"}': SET},
    "CordonAlertEndpointFailing": {"cordon_alert_endpoints_failing": SET},
    "CordonAlertsDropped": {"cordon_alerts_dropped_total": RISES},
    "CordonDown": {'up{job="cordon"}': CLEARED},
    "CordonServerErrors": {
        'cordon_requests_total{route="r",status="200"}': "0+10x100",
        'cordon_requests_total{route="r",status="503"}': RISES,
    },
    "CordonJournalDamaged": {'cordon_refusals_total{code="journal_damaged"}': "_x98 1x3"},
    "CordonAgentThrottled": {'cordon_refusals_total{code="throttled"}': RISES},
    "CordonRunsUnchecked": {"cordon_unchecked_runs": SET},
    "CordonCommitsFailing": {"cordon_failed_commits_total": RISES},
    "CordonCommitsSlow": {
        'cordon_commit_duration_seconds_bucket{le="0.1"}': "0+1x60 60x40",
        'cordon_commit_duration_seconds_bucket{le="1"}': "0+1x100",
        'cordon_commit_duration_seconds_bucket{le="+Inf"}': "0+1x100",
    },
    "CordonCommitStuck": {"cordon_commit_wait_seconds": SET},
    "CordonLongTurn": {"cordon_longest_turn_seconds": "0.001x95 0.03x5"},
    "CordonContentNotKept": {"cordon_content_not_kept_total": RISES},
    "CordonWitnessDown": {'cordon_witness_up{witness="w"}': CLEARED},
    "CordonTimestampAuthorityDown": {"cordon_timestamp_authority_up": CLEARED},
    "CordonIssuerFailing": {"cordon_issuers_failing": SET},
    "CordonOAuthFailing": {"cordon_oauth_failing_clients": SET},
    "CordonSpansDropped": {"cordon_spans_dropped_total": RISES},
    "CordonRetentionFailing": {'cordon_retention_failing_runs{step="archive"}': SET},
    "CordonLogLinesDropped": {"cordon_dropped_log_lines_total": RISES},
    "CordonConnectionsNearLimit": {"cordon_connections": SET, "cordon_max_connections": "2x100"},
    "CordonBuffersNearLimit": {"cordon_buffered_bytes": SET, "cordon_max_buffered_bytes": "2x100"},
    "CordonDiskNearlyFull": {
        "cordon_free_disk_bytes": "9000000000x60 900000000x40",
        "cordon_min_free_disk_bytes": "64000000x100",
    },
    "CordonLeaseLost": {"cordon_lease_held": CLEARED},
}


def case(name, series):
    """This rule fires in its trouble, no other does, and none does before."""
    firing = 'count by (alertname) (ALERTS{alertstate="firing"})'
    fired = [{"labels": f'{{alertname="{name}"}}', "value": 1}]
    return {
        "interval": "1m",
        "input_series": [{"series": each, "values": values} for each, values in series.items()],
        "promql_expr_test": [
            {"expr": firing, "eval_time": "59m", "exp_samples": []},
            {"expr": firing, "eval_time": "100m", "exp_samples": fired},
        ],
    }


@pytest.mark.slow
@pytest.mark.plain
def test_promtool_passes_the_rules_and_sees_each_fire(tmp_path):
    assert TROUBLE.keys() == RULES.keys()
    output_of(peer("promtool"), "check", "rules", "--lint-fatal", FILE)
    tests = [case(name, series) for name, series in TROUBLE.items()]
    (tmp_path / "tests.yaml").write_text(yaml.dump({"rule_files": [str(FILE)], "tests": tests}))
    output_of(peer("promtool"), "test", "rules", tmp_path / "tests.yaml")


@pytest.mark.slow
def test_a_proxy_serves_each_metric_that_a_rule_names(
    store, tmp_path, start_witness, authority, start_receiver
):
    page, env = "", {"OTEL_EXPORTER_OTLP_ENDPOINT": start_receiver().url}
    for number, flags in enumerate(
        [(*start_witness().flags, *authority.flags), ("--store", store)]
    ):
        proxy = Proxy(tmp_path / str(number), *flags, env=env).start()
        try:
            proxy.call("GET", "/v1/runs")
            page += proxy.call("GET", "/metrics", proxy.admin).body.decode()
        finally:
            proxy.stop()
    expressions = " ".join(rule["expr"] for rule in RULES.values())
    named = set(re.findall(r'cordon_\w+(?:\{event="\w+"\})?', expressions))
    assert len(named) > 20
    assert [name for name in named if not re.search(f"^{re.escape(name)}[ {{]", page, re.M)] == []
