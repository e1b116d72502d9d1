"""A wall clock that jumps: the record's times never go back, and it still verifies."""

from datetime import UTC, datetime

import pytest
from harness import Reply

pytestmark = pytest.mark.faulty
NOW, DAY = 1_900_000_000, 86_400


def instant(seconds):
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


@pytest.mark.parametrize("crash", [False, True], ids=["running", "restarted"])
def test_entries_follow_the_clock_forwards_only(proxy, team, coder, crash):
    proxy.set_time(NOW)
    run = team()
    coder.reply = Reply(b"reply")
    latest = NOW
    for now in NOW + 1.999, NOW - DAY, 0, NOW + 2, NOW + 4000 * DAY, NOW + 3:
        proxy.set_time(now)
        if crash:
            proxy.crash()
        latest = max(latest, int(now))
        before = run.state()["entries"]
        run.send("planner", "coder").expect(200)
        run.isolate("tester", basis="ground_truth_oracle", authority="operator", reason="drill")
        run.admit("tester")
        run.restore("tester")
        assert {entry["at"] for entry in run.entries(after=before - 1)} == {instant(latest)}
    run.export()


def test_a_jump_is_no_outage_and_no_timeout(proxy, team, coder):
    def reply_a_year_later(_message):
        proxy.set_time(NOW + 365 * DAY)
        run.state()  # Turns the event loop, which would fire any timer now due.
        return Reply(b"in time")

    proxy.set_time(NOW)
    run = team(watchdog={"seconds": 600})
    coder.reply = reply_a_year_later
    assert run.send("planner", "coder").expect(200).body == b"in time"
    assert run.events("fallback") == []


def test_a_token_past_its_grace_stays_dead_when_the_clock_goes_back(proxy, run):
    def send_with(token):
        return run.call("POST", "/agents/coder", token, b"hi")

    proxy.set_time(NOW)
    old = run.rotate("planner", graceSeconds=60)
    proxy.set_time(NOW + 59)
    send_with(old).expect(200)
    proxy.set_time(NOW + 61)
    send_with(old).expect(403, "permit_revoked")
    proxy.set_time(NOW)
    send_with(old).expect(403, "permit_revoked")
    proxy.crash()
    send_with(old).expect(403, "permit_revoked")
