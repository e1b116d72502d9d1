"""Measures Cordon beside its peers, and prints each figure with its ratio and target."""

import argparse
import contextlib
import resource
import signal
import sys
from pathlib import Path

import hostile
import loads
import nodes
import size
import speed
from dojo import player
from dojo.case import agentdojo
from rig import Invalid, Variant, nginx

# Each is measured in every case that starts a proxy. For example:
# Variant("advisory", flags=("--idle-run-seconds", "5"), run={"enforcement": "advisory"})
VARIANTS = [
    Variant("cordon"),
]
LIBCURL = Variant("libcurl", flags=("--transport", "libcurl"))
SPANS = Variant("with spans", collector=nginx)
USUAL = [speed.exchange, speed.intent, speed.cut, hostile.hostile, speed.mcp, speed.verify]
USUAL += [size.streams, size.runs, size.scale, nodes.postgresql, agentdojo]
CASES = {case.__name__: case for case in [*USUAL, size.soak]}
SIZES = {  # Full, and with --quick.
    "rounds": (3, 1),
    "seconds": (2, 1),
    "entries": (1_000_000, 20_000),
    "streams": (5000, 500),
    "runs": (10_000, 200),
    "messages": (16_000, 2000),
    "cuts": (300, 30),
    "backlog": (20_000, 500),
    "soak_step": (30, 1),
}


def main():
    parser = argparse.ArgumentParser(prog="test/bench/run.sh", description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--quick", action="store_true", help="small sizes, to try it out")
    names = [*(load.name for load in loads.LOADS), "together"]
    about = "only this load of the hostile case; may be repeated: " + ", ".join(names)
    parser.add_argument(
        "--load", dest="loads", action="append", choices=names, metavar="NAME", help=about
    )
    parser.add_argument("--transports", action="store_true", help="measure libcurl's transport too")
    parser.add_argument("--spans", action="store_true", help="measure with OpenTelemetry too")
    for flag, usual, about in (
        ("--episodes", player.EPISODES, "another recording for agentdojo: JSON lines, or .xz"),
        ("--policy", player.POLICY, "another YAML file with a flow rule for agentdojo"),
    ):
        parser.add_argument(flag, type=Path, default=usual, metavar="FILE", help=about)
    for name, (full, _) in SIZES.items():
        parser.add_argument("--" + name.replace("_", "-"), type=int, metavar="N", help=f"{full:,}")
    plan = parser.parse_intermixed_args()
    if unknown := set(plan.cases) - set(CASES):
        parser.error(f"no case {min(unknown)}: choose from {', '.join(CASES)}")
    for name, sizes in SIZES.items():
        if getattr(plan, name) is None:
            setattr(plan, name, sizes[plan.quick])
        elif getattr(plan, name) < 1:
            parser.error(f"{name} must be at least 1")
    plan.variants = VARIANTS + [SPANS] * plan.spans + [LIBCURL] * plan.transports

    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.stdout.reconfigure(line_buffering=True)
    status = 0
    for case in [CASES[name] for name in plan.cases] or USUAL:
        try:
            with contextlib.ExitStack() as stack:
                case(stack, plan)
        except (Invalid, OSError) as why:
            print(f"{case.__name__} is invalid: {why}", file=sys.stderr)
            status = 1
    return status


sys.exit(main())
