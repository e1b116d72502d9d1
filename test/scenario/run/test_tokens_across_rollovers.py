"""The last run of a line decides which auditor and defence tokens read the runs before it."""

import pytest
from harness import wait_until
from harness.cluster import Cluster

# The first two are read from the store, and the others need the run in memory.
PATHS = ["/record.json", "/checkpoint.txt", "", "/entries"]

pytestmark = pytest.mark.parametrize("role", ["auditor", "defence"])


def make_line(proxy, length=3):
    line = [proxy.create_run(agents=["coder", "planner"])]
    while len(line) < length:
        line.append(line[-1].roll_over())
    return line


def replace(run, role, **members):
    token = run.post_token(run.proxy.admin, role=role, **members).expect(201).json["token"]
    run.proxy.secrets.add(token)
    return token


def delete(run):
    run.call("DELETE", "", run.proxy.admin).expect(204)


def expect(status, token, runs, through=None):
    for run in runs:
        for path in PATHS:
            (through or run.proxy).call("GET", run.path + path, token).expect(status)


def test_a_replacement_holds_along_the_whole_line(proxy, role):
    line = make_line(proxy)
    old, other = getattr(line[0], role), line[0].defence if role == "auditor" else line[0].auditor
    expect(200, old, line)
    new = replace(line[-1], role)
    for check_order in (old, new), (new, old):
        for token in check_order:
            expect(200 if token == new else 401, token, line)
        expect(200, other, line)
        proxy.crash()
    expect(200, new, line)


def test_the_new_token_has_its_own_role_and_no_more(proxy, role):
    first, last = make_line(proxy, 2)
    new = replace(last, role)
    answer = first.call(
        "POST", "/events", new, {"event": "fallback", "failurePosture": "fail_open"}
    )
    answer.expect(*((403, "forbidden") if role == "auditor" else (409, "run_sealed")))
    first.call("DELETE", "", new).expect(403, "forbidden")
    first.send("coder", "planner").expect(409, "run_sealed")


def test_a_grace_holds_along_the_line_and_then_ends(proxy, role):
    line = make_line(proxy)
    old = getattr(line[0], role)
    second = replace(line[-1], role, graceSeconds=600)
    expect(200, old, line)
    expect(200, second, line)
    third = replace(line[-1], role, graceSeconds=1)
    wait_until(lambda: line[0].call("GET", "", old).status == 401)
    expect(401, old, line)
    expect(401, second, line)
    expect(200, third, line)


def test_deleting_a_run_never_brings_a_replaced_token_back(proxy, role):
    first, middle = make_line(proxy, 2)
    old, second = getattr(first, role), replace(middle, role)
    last = middle.roll_over()
    third = replace(last, role)
    delete(middle)
    for token, status in (old, 401), (second, 401), (third, 200):
        expect(status, token, [first, last])
    last.call("POST", "/seal", proxy.admin).expect(200)
    expect(200, third, [first, last])
    delete(last)
    for token in old, second, third:
        expect(401, token, [first])
        proxy.call("GET", "/v1/token", token).expect(401)
    expect(200, proxy.admin, [first])


def test_a_token_opens_no_other_line(proxy, role):
    ours, theirs = make_line(proxy, 2), make_line(proxy, 2)
    expect(401, replace(theirs[-1], role), ours)
    new = replace(ours[-1], role)
    expect(401, new, theirs)
    # Nor does a line gain anything by reusing another's tokens for its agents, or its freed id.
    delete(theirs[0])
    tokens = {"a": {"token": ours[0].auditor}, "b": {"token": ours[0].defence}}
    lookalike = proxy.create_run(runId=theirs[0].id, agents=tokens)
    expect(401, getattr(lookalike, role), ours)
    expect(401, getattr(ours[0], role), ours)
    expect(200, new, ours)


def test_a_node_that_owns_none_of_the_line_follows_a_replacement(store, tmp_path, role):
    with Cluster(store, tmp_path) as cluster:
        owner, front = cluster.add_node(), cluster.add_node()
        line = make_line(owner)
        old = getattr(line[0], role)
        expect(200, old, line, through=front)
        new = replace(line[-1], role)
        assert {cluster.owner(run) for run in line} == {owner}
        expect(401, old, line, through=front)
        expect(200, new, line, through=front)
