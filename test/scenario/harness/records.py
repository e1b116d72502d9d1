"""Records and receipts that are written by hand, with no proxy."""

from .evidence import digest

URI = "https://probityai.github.io/agent-evidence-vectors/predicate/v1/"
FORTH, BACK = ["coder", "planner"], ["planner", "coder"]
CUT = {
    "event": "decision",
    "basis": "fixed_schedule",
    "responseFunction": "isolation",
    "edges": [BACK],
    "removed": [FORTH],
    "added": [],
    "isolated": ["coder"],
}
REOPEN = {"event": "fallback", "failurePosture": "fail_open", "error": "", "edges": [FORTH, BACK]}
RESTART = {
    "event": "restart",
    "agent": "coder",
    "remediated": False,
    "memoryCleared": True,
    "configBefore": digest(b""),
    "configAfter": digest(b""),
}


def message(edge, in_force=True, dropped=False):
    return {
        "event": "delivery",
        "sender": edge[0],
        "receiver": edge[1],
        "bodyDigest": digest(b"hello"),
        "edgeInForce": in_force,
        "dropped": dropped,
    }


def record_of(*events):
    entries, prev = [], "sha256:" + "0" * 64
    for seq, event in enumerate([{"event": "topology", "edges": [FORTH, BACK]}, *events]):
        entries.append({"seq": seq, "prev": prev, "at": "2026-03-01T12:00:00Z", **event})
        prev = digest(entries[-1])
    return {
        "contractId": URI + "containment-journal",
        "runId": "demo",
        "agents": ["coder", "planner"],
        "enforcement": "enforced",
        "messageFields": [],
        "claims": {"channelsClosed": True},
        "entries": entries,
    }


def cut_at_37(dropped):
    before, after = [message(FORTH)] * 36, [message(BACK)] * 3
    return record_of(*before, CUT, *after, message(FORTH, in_force=False, dropped=dropped))


GOOD, BAD = cut_at_37(dropped=True), cut_at_37(dropped=False)
HEAD = digest(GOOD["entries"][-1])


def receipt(deliveries=39):
    return {
        "contractId": URI + "blast-radius-receipt",
        "journal": {"runId": "demo", "head": HEAD, "entries": 42},
        "subject": "coder",
        "fromSeq": 0,
        "reached": {"agents": ["planner"], "deliveries": deliveries, "toolCalls": 0},
    }


def relay(names):
    """Each agent writes to the next, in turn."""
    edges = [list(edge) for edge in zip(names, names[1:], strict=False)]
    record = record_of(*map(message, edges)) | {"agents": names}
    record["entries"][0]["edges"] = edges
    for before, entry in zip(record["entries"], record["entries"][1:], strict=False):
        entry["prev"] = digest(before)
    return record
