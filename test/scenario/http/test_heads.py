"""Large heads. Each gets an answer, and one that is refused is not forwarded."""

import pytest
from harness import Reply


def status_of(proxy, run, *lines, query=""):
    with proxy.connect() as client:
        target = f"{run.path}/agents/coder{query}"
        client.start("GET", target, run.tokens["planner"], "Connection: close", *lines)
        return int(client.read_to_end()[9:12] or 0)


@pytest.mark.fronted
def test_a_head_of_any_size_is_answered(proxy, run, coder):
    coder.reply = Reply(b"done")
    sizes = [15_500, *range(17_000, 21_000, 61), 70_000]
    for heads in (
        [["X-Large: " + "x" * size] for size in sizes],
        [[f"X-{number}: x" for number in range(count)] for count in (10, *range(230, 300, 2))],
        [["Cookie: " + "a=b; " * count + "c=d"] for count in (10, *range(230, 300, 2))],
    ):
        coder.received.clear()
        statuses = [status_of(proxy, run, *lines) for lines in heads]
        passed = len(coder.received)
        assert passed > 0 and statuses == [200] * passed + [431] * (len(heads) - passed)
    run.send("planner", "coder", headers={"X-Large": "x" * 18_500}).expect(431, "head_too_large")


def test_a_long_query_is_relayed_whole(proxy, run, coder):
    for count in 33, 300, 2000:
        query = "?" + "&".join(f"p{number}=1" for number in range(count))
        assert status_of(proxy, run, query=query) == 200
        assert coder.received[-1].target == "/" + query
    assert status_of(proxy, run, query="?" + "p=1&" * 6000) in (414, 431)
    run.call("GET", "/entries?" + "&" * 40 + "limit=1", run.auditor).expect(400, naming="query")


def test_a_reply_whose_headers_cannot_be_sent_is_an_error(tooled, files):
    run = tooled()
    files.reply = Reply(b"done", headers={"Link": "x" * 12_000})
    assert len(run.use_tool("coder", "files").expect(200).headers["Link"]) == 12_000
    answer = run.use_tool("coder", "files", headers={"X-Large": "x" * 12_000})
    answer.expect(502, "reply_too_large", "headers")
