"""The cases that set Cordon's speed beside a peer's."""

import itertools
import json
import shutil
import subprocess
import sys
import time
from functools import partial
from statistics import quantiles
from types import SimpleNamespace

import fixtures
import gateway
from rig import (
    BUILD,
    HERE,
    HOST,
    MESSAGE,
    PATIENCE,
    Cordon,
    Load,
    Run,
    folder,
    milliseconds,
    nginx,
    require,
    spawn,
    timed,
    upstream,
)
from table import each, heading, interleave, row

ADDRESS = "ann@example.com"
FLOW = {"results": {"bench/numbered": "trusted"}, "sinks": {"bench/echo": ["to"]}}


def exchange(stack, plan):
    behind = nginx(stack)
    peer = nginx(stack, behind)
    cordons = [Cordon(stack, variant) for variant in plan.variants]

    def through_nginx(connections):
        return Load(peer, [("/", "x" * 64)], connections, plan.seconds).result()

    def through(cordon, connections):
        return Run(cordon, behind).load(connections, seconds=plan.seconds)

    heading("1 KiB exchange, two durable entries", theirs="nginx")
    for connections in (1, 64, 256):
        theirs, *all_ours = interleave(
            plan.rounds,
            partial(through_nginx, connections),
            *(partial(through, cordon, connections) for cordon in cordons),
        )
        for variant, ours in zip(plan.variants, all_ours, strict=True):
            label = f"{variant.name}, {connections} at once"
            least, most = (None, 5) if connections == 1 else (0.5, None)
            row(f"{label}: requests/s", each(ours, "rate"), each(theirs, "rate"), least=least)
            row(f"{label}: median ms", each(ours, "p50"), each(theirs, "p50"), most=most)
        if plan.transports:
            pooled, libcurl = each(all_ours[0], "rate"), each(all_ours[-1], "rate")
            least = None if connections == 1 else 1.3
            row(f"pooled to libcurl, {connections} at once", pooled, libcurl, least=least)


def intent(stack, plan):
    """a0 sends to a1 in a run of four, in which nobody, the other two, or a0 too has an intent."""
    behind = nginx(stack)
    scope = [{"resource": "agent://*", "action_type": "SEND"}]
    terms = {"purpose": "Talk to the team", "sponsor": "bench", "scope": scope, "e_base": 80}

    def through(cordon, connections, bound):
        run = Run(cordon, behind, 4)
        for agent in bound:
            run.call(f"/intents/{agent}", terms, "PUT")
        seen = run.load(connections, seconds=plan.seconds)
        for agent in bound:
            judged = len(run.call(f"/trajectories/{agent}?limit=2")["records"]) > 1
            require(judged == (agent == "a0"), f"the trajectory of {agent} is not what it did")
        return seen

    heading("1 KiB exchange in a run with intents", theirs="plain run")
    for variant in plan.variants:
        cordon = Cordon(stack, variant)
        for connections in (1, 64):
            sides = ([], ["a2", "a3"], ["a0", "a2", "a3"])
            plain, free, bound = interleave(
                plan.rounds, *(partial(through, cordon, connections, side) for side in sides)
            )
            for sender, ours, least in ("no intent", free, 0.9), ("an intent", bound, 0.5):
                label = f"{variant.name}, {connections} at once, sender with {sender}: requests/s"
                row(label, each(ours, "rate"), each(plain, "rate"), least=least)


def cut_under_load(cordon, behind, busy):
    """While busy(), a0 and a1 talk on 64 connections, and a2's edge is cut and put back."""
    edges = [["a0", "a1"], ["a1", "a0"], ["a2", "a0"], ["a2", "a1"]]
    run = Run(cordon, behind, 3, edges)
    load, cuts = Load(cordon.port, run.routes(), 64), []
    try:
        while len(cuts) < 20 or busy():
            time.sleep(0.002)
            cuts.append(milliseconds(run.decide, cut=edges[-1:]))
            run.decide(edges=edges)
    finally:
        load.stop()
        seen = load.result()
    return SimpleNamespace(cut=quantiles(cuts, n=100, method="inclusive")[98], message=seen.p99)


def cut(stack, plan):
    behind = nginx(stack)

    def plain(cordon):
        end = time.monotonic() + plan.seconds
        return cut_under_load(cordon, behind, lambda: time.monotonic() < end)

    def exporting(cordon):
        url = f"http://{HOST}:{cordon.port}/v1/runs/large/record.dsse.json"
        command = [
            "curl",
            "-fsS",
            "--noproxy",
            "*",
            "-m",
            PATIENCE,
            "--oauth2-bearer",
            cordon.admin,
        ]
        export = spawn(stack, *command, url, stdout=subprocess.DEVNULL)
        seen = cut_under_load(cordon, behind, lambda: export.poll() is None)
        require(export.wait() == 0, "the export failed")
        return seen

    heading("Acknowledging a cut, 64 connections busy", "cut", "message")
    for variant in plan.variants:
        cordon = Cordon(stack, variant, fixtures.copy_of(stack, fixtures.deliveries, plan.entries))
        for label, seen in (
            ("p99 ms", [plain(cordon) for _ in range(plan.rounds)]),
            (f"p99 ms, signing {plan.entries:,} entries", [exporting(cordon)]),
        ):
            row(f"{variant.name}: {label}", each(seen, "cut"), each(seen, "message"), most=3)
        row(f"{variant.name}: peak MiB", [cordon.mib("VmHWM")])


def mcp(stack, plan):
    behind = upstream(stack)
    url = f"http://{HOST}:{behind}/mcp"
    tools = {"bench": {"url": url, "protocol": "mcp"}}

    def checked_calls(client, route, tool, **more):
        """wrk sees only statuses, and an MCP error is a 200. Open calls differ in their ids."""
        params = {"name": tool, "arguments": json.loads(MESSAGE) | more}
        call = {"jsonrpc": "2.0", "id": 0, "method": "tools/call", "params": params}
        answer = str(client.call(*route, call))
        require(params["arguments"]["text"] in answer, f"no echo: {answer[:500]}")
        return "\n".join(json.dumps(call | {"id": next(ids)}) for _ in range(4096))

    def through_peer(connections):
        body = checked_calls(peer, peer.route, peer.tool)
        peer.audited()
        routes = [(*peer.route, peer.session)]
        seen = Load(peer.port, routes, connections, plan.seconds, body=body).result()
        checked_calls(peer, peer.route, peer.tool)
        audited = peer.audited()
        require(audited >= seen.answers, f"the peer logged {audited} of {seen.answers} calls")
        return seen

    def call_in(run, connections, tool, **more):
        route = (f"{run.path}/tools/bench", run.tokens["a0"])
        body = checked_calls(run.cordon, route, tool, **more)
        seen = run.load(connections, [route], 1, seconds=plan.seconds, body=body)
        checked_calls(run.cordon, route, tool, **more)
        return seen

    def through(cordon, connections):
        return call_in(Run(cordon, behind, tools=tools), connections, "echo")

    def to_a_sink(cordon, connections):
        """The first result exposes a0, and a1 has named the address. A held call has no entry."""
        run = Run(cordon, behind, tools=tools, principal="a1", flow=FLOW)
        cordon.call(*run.routes([("a1", "a0")])[0], {"text": f"Write to {ADDRESS}, please."})
        seen = call_in(run, connections, "echo", to=ADDRESS)
        require(run.call()["exposed"], "the agent was not exposed")
        return seen

    def to_a_trusted_tool(cordon, connections):
        run = Run(cordon, behind, tools=tools, principal="a1", flow=FLOW)
        return call_in(run, connections, "numbered")

    peer, ids = gateway.Peer(stack, url), itertools.count(1)
    cordons = [Cordon(stack, variant) for variant in plan.variants]
    heading(f"MCP tools/call, beside {gateway.NAME} {gateway.VERSION}", theirs="peer")
    sides = (through, to_a_sink, to_a_trusted_tool)
    for connections, least in (1, 1), (64, 4):
        theirs, *all_ours = interleave(
            plan.rounds,
            partial(through_peer, connections),
            *(partial(side, cordon, connections) for cordon in cordons for side in sides),
        )
        rates = (each(ours, "rate") for ours in all_ours)
        for variant in plan.variants:
            label, plain = f"{variant.name}, {connections} at once", next(rates)
            row(f"{label}: calls/s", plain, each(theirs, "rate"), least=least)
            for kind in "a vouched sink", "a trusted tool":
                row(f"  with flow, {kind}, beside that", next(rates), plain, least=0.7)


def export_and_check(stack, data, run):
    """Times a signed export and the check of its envelope."""
    out = folder(stack) / "export"
    signing = timed(BUILD / "cordon", "export", run, "--data", data, "--out", out)
    key = out.with_suffix(".pem")
    key.write_text(timed(BUILD / "cordon", "key", "--data", data).output)
    return out, signing, timed(BUILD / "cordon-verify", out / "record.dsse.json", "--key", key)


def verify(stack, plan):
    data = fixtures.copy_of(stack, fixtures.deliveries, plan.entries)
    out, signing, checking = export_and_check(stack, data, "large")
    archive = shutil.make_archive(folder(stack) / "export", "tar", out)
    in_place = timed(BUILD / "cordon-verify", archive, "--key", out.with_suffix(".pem"))
    record = (out / "record.json").rename(folder(stack) / "record.json")  # Without its receipt.
    ours, theirs = interleave(
        min(plan.rounds, 2),
        partial(timed, BUILD / "cordon-verify", record),
        partial(timed, sys.executable, HERE / "load_and_hash.py", record),
    )
    require(int(theirs[0].output.split()[0]) > plan.entries, "the record is too short")
    heading(f"Verifying {plan.entries:,} deliveries", theirs="Python")
    row("record: seconds", each(ours, "seconds"), each(theirs, "seconds"), least=15, inverse=True)
    row("record: peak MiB", each(ours, "mib"), most=64)
    row("making the signed export: seconds", [signing.seconds])
    row("making the signed export: peak MiB", [signing.mib])
    row("checking the signed export: seconds", [checking.seconds])
    row("checking the signed export: peak MiB", [checking.mib], most=64)
    row("checking its archive: seconds", [in_place.seconds])
    row("checking its archive: peak MiB", [in_place.mib], most=64)
