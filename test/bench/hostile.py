"""The case that times the defence's cut while agents and clients do their worst."""

import contextlib
import dataclasses
import http.client
import math
import socket
import sys
import time
from types import SimpleNamespace

from loads import CONNECTIONS, LOADS, Hostility, distinct_words, large_bodies
from rig import HOST, Cordon, Invalid, folder, milliseconds, require, tls_upstream, upstream
from scene import WAIT, Agent, Aggressor, Team, commands_for
from table import heading, row

PERIOD = 8  # A cut is due this many milliseconds after the last one began.
PATIENCE = 5  # A cut that takes this many seconds has failed.
VKEY = "stalled+48cc2237+BNJZtqgMh+fwWFSqmDlYrKmDLzSQkn5ock8PSthPfHJ6"
BYSTANDER = [Hostility("bystander", None)]


class Cuts:
    """Isolates a team's agents, and puts their edges back."""

    def __init__(self, team):
        self.team, self.times, self.made, self.failed = team, [], 0, False

    def one(self):
        try:
            cut = milliseconds(self.team.decide_anew, PATIENCE, isolate=self.team.names)
            back = milliseconds(self.team.decide_anew, PATIENCE, edges=self.team.edges)
        except (OSError, Invalid, http.client.HTTPException) as why:
            print(f"  The defence failed: {why}", file=sys.stderr)
            self.failed = True
            return
        self.made += 1
        self.times.append(cut)
        # A stall holds up every cut that falls due in it, and would otherwise count only once.
        self.times += [
            *range(int(cut) - PERIOD, 0, -PERIOD),
            *range(int(back) - PERIOD, 0, -PERIOD),
        ]
        time.sleep(max(PERIOD - cut - back, PERIOD / 2) / 1000)

    def p99(self):
        """Of fewer than 100 it is the slowest."""
        return math.inf if self.failed else sorted(self.times)[len(self.times) * 99 // 100]


def cut_under_rounds(cuts, aggressor, plan):
    """Each cut meets a whole round, so there is time for only a few."""
    end = time.monotonic() + plan.cuts * PERIOD / 1000
    cuts.one()
    while not cuts.failed and time.monotonic() < end:
        aggressor.repeat()
        cuts.one()


def cut_under_load(cuts, enough, progress):
    """`progress` is a count that has to rise while the cuts go on, or None."""
    before, deadline = progress and progress.value, time.monotonic() + WAIT
    while not cuts.failed and (len(cuts.times) < enough or (progress and progress.value == before)):
        stalled = progress and progress.value == before and time.monotonic() > deadline
        require(not stalled, "the load did not run during the cuts")
        cuts.one()


def stalled_port(stack):
    """It takes connections and reads nothing."""
    return stack.enter_context(socket.create_server((HOST, 0))).getsockname()[1]


def with_stalled_notaries(stack, variant):
    port = stalled_port(stack)
    flags = "--witness", f"http://{HOST}:{port}={VKEY}", "--timestamp-url", f"http://{HOST}:{port}"
    return dataclasses.replace(variant, flags=variant.flags + flags)


def measure(variant, ports, plan, loads, own):
    """Times the cuts of the loads' own agents, or else of an agent in another run."""
    with contextlib.ExitStack() as stack:
        if any(load.witnessed for load in loads):
            variant = with_stalled_notaries(stack, variant)
        if any(load.traced for load in loads):
            variant = dataclasses.replace(variant, collector=stalled_port)
        cordon = Cordon(stack, variant, commands=commands_for(loads))
        team = Team(cordon, ports, "hostile", loads or BYSTANDER)
        cuts = Cuts(team if own else Team(cordon, ports, "other", BYSTANDER))
        steered = own and len(loads) == 1 and loads[0].spent
        with contextlib.ExitStack() as loading:
            aggressors = []
            for load in loads:
                agent = Agent(team, load.name, plan.backlog)
                aggressors.append(Aggressor(loading, load, agent, steered))
                aggressors[-1].await_proof()
            for aggressor in aggressors:
                aggressor.go.set()
            if steered:
                cut_under_rounds(cuts, aggressors[0], plan)
            elif len(loads) == 1:
                # The cuts of its own agent may end every round of a load before it proves anything.
                cut_under_load(
                    cuts, plan.cuts, aggressors[0].rounds if own else aggressors[0].proof
                )
            else:
                cut_under_load(cuts, 3 * plan.cuts, None)
            require(all(each.process.is_alive() for each in aggressors), "a load ended early")
        return SimpleNamespace(cuts=cuts, turn=1000 * cordon.metric("longest_turn_seconds"))


def hostile(stack, plan):
    tls, authorities = tls_upstream(stack)
    ports = SimpleNamespace(plain=upstream(stack), tls=tls)
    sets = {load.name: [load] for load in LOADS} | {"together": LOADS}
    flags = ("--max-connections", CONNECTIONS, "--ca-file", authorities, "--archive", folder(stack))
    invalid = 0
    large_bodies()  # They are made once, here, for all the loads' processes.
    distinct_words()
    for variant in plan.variants:
        variant = dataclasses.replace(variant, flags=flags + variant.flags)
        idle = measure(variant, ports, plan, [], own=True).cuts
        require(not idle.failed, "an idle proxy took no cut")
        heading(f"A cut under hostile load, {variant.name}", "loaded", "idle")
        for name in plan.loads or sets:
            for own in (True, False) if sets[name][0].of_agent else (False,):
                label = f"{name}, {'the cut agent' if own else 'elsewhere'}"
                try:
                    seen = measure(variant, ports, plan, sets[name], own)
                except (Invalid, OSError) as why:
                    print(f"  {label} is invalid: {why}", file=sys.stderr)
                    invalid += 1
                    continue
                p99 = seen.cuts.p99()
                row(f"{label}: p99 ms (n={seen.cuts.made})", [p99], [idle.p99()], most=10)
                row(f"{label}: longest turn ms", [seen.turn], most=20)
    require(not invalid, f"{invalid} loads could not be measured")
