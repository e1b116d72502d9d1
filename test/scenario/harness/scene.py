"""What GET R/scene should say of a journal, worked out from its entries alone."""


def scene_of(agents, entries):
    """It knows nothing of the bounds on tools and absent edges."""
    edges, uses = {}, {}

    def edge(*ends):
        start, end = map(agents.index, ends)
        fresh = {"from": start, "to": end, "state": "absent", "passed": 0, "stopped": 0}
        return edges.setdefault(ends, fresh)

    def use(entry, **what):
        fresh = {"agent": agents.index(entry["agent"]), **what, "passed": 0, "stopped": 0}
        return uses.setdefault((entry["agent"], *what.values()), fresh)

    def count(row, entry, stopped):
        row["stopped" if stopped else "passed"] += 1
        if stopped:
            row["lastStopped"] = entry["seq"]

    for entry in entries:
        event = entry["event"]
        if "edges" in entry:
            graph = [tuple(ends) for ends in entry["edges"]]
            for ends in edges.keys() - graph:
                if edges[ends]["state"] == "open":
                    edges[ends].update(state="cut", cutAt=entry["seq"], cutBy=event)
            for row in (edge(*ends) for ends in graph):
                row["state"] = "open"
                row.pop("cutAt", None)
                row.pop("cutBy", None)
        elif event in ("delivery", "refusal"):
            stopped = event == "refusal" or entry["dropped"]
            count(edge(entry["sender"], entry["receiver"]), entry, stopped)
        elif event == "tool_call":
            count(use(entry, kind="tool", tool=entry["tool"]), entry, entry.get("refused"))
        elif event == "retrieval":
            count(use(entry, kind="retrievals"), entry, not entry["admitted"])
    return {"edges": list(edges.values()), "uses": list(uses.values())}


def assert_scene_is_true(scene, entries):
    def rows(listed):
        return sorted(sorted(row.items()) for row in listed)

    assert (scene["entries"], scene["counted"]) == (len(entries), True)
    for name, wanted in scene_of(scene["agents"], entries).items():
        assert rows(scene[name]) == rows(wanted), f"{scene[name]} are not {wanted}"
