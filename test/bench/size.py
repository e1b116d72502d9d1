"""The cases that ask how time and memory follow the size of the job."""

import contextlib
import socket
import time
from functools import partial
from statistics import median

import fixtures
from rig import HOST, PATIENCE, Cordon, Run, milliseconds, nginx, require, upstream
from speed import export_and_check
from table import heading, interleave, row

FLAT = 1.5  # The most that a figure which should stay the same may grow, given the noise.
LINEAR = 15


def open_stream(stack, port, path, token):
    stream = stack.enter_context(socket.create_connection((HOST, port), PATIENCE))
    head = f"Host: {HOST}\r\nAuthorization: Bearer {token}\r\nAccept: text/event-stream"
    stream.sendall(f"GET {path} HTTP/1.1\r\n{head}\r\n\r\n".encode())
    return stream


def await_event(stream):
    heard = b""
    while b"data:" not in heard:
        more = stream.recv(65536)
        heard += more
        require(more and b"HTTP/1.1 200".startswith(heard[:12]), f"no stream: {heard[:500]}")


def is_open(stream):
    stream.setblocking(False)
    try:
        while stream.recv(65536):
            pass
    except BlockingIOError:
        return True
    return False


def streams(stack, plan):
    behind, senders = upstream(stack), [f"a{i}" for i in range(1, 51)]
    edges = [edge for name in senders for edge in ([name, "a0"], ["a0", name])]
    heading(f"{plan.streams:,} idle streams")
    for variant in plan.variants:
        for kind in ("relayed", "live tails"):
            with contextlib.ExitStack() as own:
                cordon = Cordon(own, variant)
                run = Run(cordon, behind, len(senders) + 1, edges)
                routes = [(f"{run.path}/agents/a0/idle", run.tokens[name]) for name in senders]
                if kind == "live tails":
                    routes = [(f"{run.path}/entries", cordon.admin)] * len(senders)
                held = []
                while len(held) < plan.streams:
                    held += [open_stream(own, cordon.port, *route) for route in routes]
                    for stream in held[-len(routes) :]:
                        await_event(stream)
                time.sleep(1)
                row(f"{variant.name}, {kind}: peak MiB", [cordon.mib("VmHWM")], most=256)
                require(all(map(is_open, held)), "a stream was closed")


def compare(variant, small, large, limits):
    """A row for each figure in the rounds' dictionaries."""
    for name, most in limits.items():
        figures = ([seen[name] for seen in side] for side in (large, small))
        row(f"{variant.name}: {name}", *figures, most=most)


def runs(stack, plan):
    def start(variant, data):
        with contextlib.ExitStack() as own:
            began = time.perf_counter()
            cordon = Cordon(own, variant, data)
            require(cordon.call("/v1/runs?limit=1", cordon.admin)["runs"], "no run is listed")
            ready = (time.perf_counter() - began) * 1000
            time.sleep(0.2)
            return {"ms to the first answer": ready, "idle MiB": cordon.mib()}

    folders = [fixtures.copy_of(stack, fixtures.finished_runs, size) for size in (1, plan.runs)]
    heading("Starting with finished runs", f"{plan.runs:,}", "1")
    for variant in plan.variants:
        one, many = interleave(plan.rounds * 3, *(partial(start, variant, f) for f in folders))
        compare(variant, one, many, {"ms to the first answer": FLAT, "idle MiB": FLAT})


EVIDENCE = dict.fromkeys(("export seconds", "export MiB", "verify seconds", "verify MiB"), LINEAR)


def evidence(stack, data, run):
    _, signing, checking = export_and_check(stack, data, run)
    figures = (signing.seconds, signing.mib, checking.seconds, checking.mib)
    return dict(zip(EVIDENCE, figures, strict=True))


def long_run(variant, entries):
    with contextlib.ExitStack() as stack:
        cordon = Cordon(stack, variant, fixtures.copy_of(stack, fixtures.deliveries, entries))
        loading = milliseconds(cordon.call, "/v1/runs/large", cordon.admin)
        seen = {"ms to load the run": loading, "proxy MiB": cordon.mib("VmHWM")}
        return seen | evidence(stack, cordon.data, "large")


def wide_run(variant, behind, messages, agents, reach):
    """A ring in which each agent talks with `reach` neighbours on either side."""
    steps = [*range(1, reach + 1), *range(-reach, 0)]
    edges = [[f"a{i}", f"a{(i + step) % agents}"] for step in steps for i in range(agents)]
    with contextlib.ExitStack() as stack:
        cordon = Cordon(stack, variant)
        began = time.perf_counter()
        run = Run(cordon, behind, agents, edges, runId="wide")
        seen = {"ms to make the run": (time.perf_counter() - began) * 1000}
        seen["median ms of a message"] = run.load(64, run.routes(edges), count=messages).p50
        seen["ms to cut"] = median(milliseconds(run.decide, cut=[edge]) for edge in edges[:9])
        seen["proxy MiB"] = cordon.mib("VmHWM")
        return seen | evidence(stack, cordon.data, "wide")


def scale(stack, plan):
    behind = nginx(stack)
    wide = {"ms to make the run": LINEAR, "median ms of a message": FLAT, "ms to cut": LINEAR}
    wide |= {"proxy MiB": LINEAR} | EVIDENCE
    long = {"ms to load the run": LINEAR, "proxy MiB": FLAT} | EVIDENCE | {"verify MiB": FLAT}
    for variant in plan.variants:
        heading("Ten times the entries", f"{plan.entries:,}", f"{plan.entries // 10:,}")
        sides = (partial(long_run, variant, size) for size in (plan.entries // 10, plan.entries))
        compare(variant, *interleave(1, *sides), long)
        for title, shapes in (
            (("Ten times the agents", "1,000", "100"), ((100, 1), (1000, 1))),
            (("Ten times the edges", "16,000", "1,600"), ((200, 4), (200, 40))),
        ):
            heading(*title)
            sides = (partial(wide_run, variant, behind, plan.messages, *each) for each in shapes)
            compare(variant, *interleave(min(plan.rounds, 2), *sides), wide)


def soak(stack, plan):
    behind = nginx(stack)
    for variant in plan.variants:
        cordon = Cordon(stack, variant)
        run, memory, wal = Run(cordon, behind), [], []
        print(f"\nSoak of {variant.name}\n  seconds    entries  requests/s    MiB  WAL MiB")
        for step in range(1, 21):
            rate = run.load(64, seconds=plan.soak_step).rate
            memory.append(cordon.mib())
            wal.append((cordon.data / "cordon.db-wal").stat().st_size / 2**20)
            print(
                f"{step * plan.soak_step:9} {run.entries():10} {rate:11.0f}",
                f"{memory[-1]:6.1f} {wal[-1]:8.1f}",
            )
        heading("The most in each half", "second", "first")
        row(f"{variant.name}: MiB", [max(memory[10:])], [max(memory[:10])], most=1.1)
        row(f"{variant.name}: WAL MiB", [max(wal[10:])], [max(wal[:10])], most=FLAT)
