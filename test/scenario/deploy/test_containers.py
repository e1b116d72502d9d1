"""The Compose and Kubernetes files, as far as they can be checked without an engine."""

import functools
import itertools
import re
import sys
from pathlib import Path

import pytest
import yaml
from harness.programs import ROOT, settings
from harness.tools import tool

pytestmark = pytest.mark.plain
COMPOSE = ROOT / "deploy/compose.yaml"
MANIFESTS = sorted((ROOT / "deploy/kubernetes").glob("*.yaml"))
VALIDATORS = Path(sys.executable).parent


@functools.cache
def resources(kind):
    found = [item for path in MANIFESTS for item in yaml.safe_load_all(path.read_text())]
    return [item for item in found if item["kind"] == kind]


def test_the_files_keep_the_published_schemas():
    tool(VALIDATORS / "check-jsonschema", "--builtin-schema", "vendor.compose-spec", COMPOSE)
    said = tool(VALIDATORS / "kubernetes-validate", "--strict", *MANIFESTS)
    assert said.count(" passed ") == sum(path.read_text().count("\nkind:") for path in MANIFESTS)


def test_each_variable_is_one_that_cordon_reads():
    """It ignores the others, so a misspelt one would go unseen."""
    files = COMPOSE, *MANIFESTS, ROOT / "deploy/Dockerfile", ROOT / "deploy/systemd/cordon.service"
    given = {name for path in files for name in re.findall(r"(?<!\()CORDON_\w+", path.read_text())}
    assert given - set(settings()) == {"CORDON_ADMIN_TOKEN"}


def test_each_probe_is_answered(proxy):
    files = *MANIFESTS, ROOT / "deploy/Dockerfile"
    pattern = r"(?:httpGet: \{path: |127\.0\.0\.1:7420)(/\w+)"
    paths = {path for file in files for path in re.findall(pattern, file.read_text())}
    assert paths == {"/healthz", "/readyz"}
    for path in paths:
        proxy.call("GET", path).expect(200)


def test_in_compose_each_agent_shares_a_closed_network_with_cordon_alone():
    compose = yaml.safe_load(COMPOSE.read_text())
    agents = compose["services"]
    proxy = agents.pop("cordon")
    assert len(agents) > 1 and proxy["sysctls"]["net.ipv4.ip_forward"] == 0
    for name, agent in agents.items():
        assert agent["networks"] == [name] and name in proxy["networks"]
        network = compose["networks"][name]
        assert network["internal"] and "isolated" in network["driver_opts"].values()
        assert not {"ports", "volumes", "network_mode", "privileged", "cap_add"} & set(agent)


def selects(selector, labels):
    assert set(selector) <= {"matchLabels"}
    return selector.get("matchLabels", {}).items() <= labels.items()


def lets(pod, direction, other, port):
    """A model of NetworkPolicy, for the selectors that the manifests use. A pod is its labels, and
    its namespace's labels or None for Cordon's own."""

    def is_other(peer):
        [(kind, selector)] = peer.items()
        if kind == "podSelector":
            return other[1] is None and selects(selector, other[0])
        assert kind == "namespaceSelector"
        return selects(selector, other[1] or {})

    def allows(rule):
        peers, ports = rule.get("from") or rule.get("to"), rule.get("ports")
        return (not peers or any(map(is_other, peers))) and (
            not ports or port in [each["port"] for each in ports]
        )

    specs = [policy["spec"] for policy in resources("NetworkPolicy") if pod[1] is None]
    specs = [
        s for s in specs if direction in s["policyTypes"] and selects(s["podSelector"], pod[0])
    ]
    return not specs or any(allows(rule) for s in specs for rule in s.get(direction.lower(), []))


def test_in_kubernetes_every_connection_of_an_agent_has_cordon_at_its_other_end():
    labels = {
        deployment["metadata"]["name"]: deployment["spec"]["template"]["metadata"]["labels"]
        for deployment in resources("Deployment")
    }
    pods = {
        "cordon": (labels["cordon"], None),
        "coder": (labels["coder"], None),
        "unlabelled": ({}, None),
        "defence": ({}, {"cordon-client": "true"}),
        "stranger": (labels["cordon"], {}),
    }
    for port in 7420, 8000:
        reached = {
            (a, b)
            for a, b in itertools.product(pods, repeat=2)
            if None in (pods[a][1], pods[b][1])
            and lets(pods[a], "Egress", pods[b], port)
            and lets(pods[b], "Ingress", pods[a], port)
        }
        callers = ["coder", "unlabelled", "defence"] if port == 7420 else []
        assert reached == {("cordon", b) for b in pods} | {(a, "cordon") for a in callers}
