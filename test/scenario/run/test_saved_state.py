"""A long run is loaded from its saved state, so its first cut does not wait for a whole replay."""

import pytest
from harness import wait_until
from harness.faults import unwritable_disk

pytestmark = pytest.mark.one_node
AGENTS = [f"{number:0128}" for number in range(16)]
DECISIONS = 48
MOST_REPLAYED = 20  # Each decision lists over 50 KiB of edges, and a save follows each mebibyte.


def long_run(proxy):
    run = proxy.create_run(agents=AGENTS, claims={"restorationGated": True})
    run.isolate(AGENTS[0])
    run.restart(AGENTS[0])
    run.assess(AGENTS[0], 0)
    for number in range(DECISIONS):
        edge = [AGENTS[1 + number // 8], AGENTS[8 + number % 8]]
        run.change(cut=[edge])
    return run


def replayed_for_a_cut(proxy, run, agent):
    before = proxy.metric("cordon_replayed_entries_total")
    assert AGENTS[0] in run.isolate(agent)["isolated"]
    return proxy.metric("cordon_replayed_entries_total") - before


def wait_for_checks(proxy):
    wait_until(lambda: proxy.metric("cordon_unchecked_runs") == 0)


@pytest.mark.flags("--idle-run-seconds", 1)
def test_a_cut_waits_only_for_the_last_entries(proxy):
    run = long_run(proxy)
    before = run.state()
    proxy.crash()
    assert replayed_for_a_cut(proxy, run, AGENTS[1]) < MOST_REPLAYED
    wait_until(lambda: proxy.metric("cordon_runs_in_memory") == 0)
    assert replayed_for_a_cut(proxy, run, AGENTS[2]) < MOST_REPLAYED
    with unwritable_disk(proxy):
        run.decide(isolate=[AGENTS[3]]).expect(503, "journal_unavailable")
    assert replayed_for_a_cut(proxy, run, AGENTS[4]) < MOST_REPLAYED

    cut = {AGENTS[1], AGENTS[2], AGENTS[4]}
    assert run.state()["edges"] == [edge for edge in before["edges"] if cut.isdisjoint(edge)]
    assert run.write("restoration", agent=AGENTS[0])["admitted"]
    run.restore(AGENTS[0])


def test_a_state_that_is_missing_or_of_another_journal_costs_one_whole_replay(proxy):
    run = long_run(proxy)
    [(own,)] = proxy.sql("SELECT value FROM facts WHERE kind = 'saved-state'")
    run.seal().expect(200)
    proxy.call("DELETE", run.path, proxy.admin).expect(204)
    namesake = proxy.create_run(agents=AGENTS, runId=run.id)
    namesake.isolate(AGENTS[0])
    for number in range(DECISIONS + 4):
        namesake.change(cut=[[AGENTS[8 + number // 7], AGENTS[1 + number % 7]]])

    for agent, statement in [
        (1, ("UPDATE facts SET value = ? WHERE kind = 'saved-state'", own)),
        (3, ("DELETE FROM facts WHERE kind LIKE ?", "saved-%")),
    ]:
        proxy.stop()
        proxy.sql(*statement)
        proxy.start()
        assert replayed_for_a_cut(proxy, namesake, AGENTS[agent]) > DECISIONS
        proxy.crash()
        assert replayed_for_a_cut(proxy, namesake, AGENTS[agent + 1]) <= 1
    assert [AGENTS[5], AGENTS[8]] in namesake.state()["edges"]


@pytest.mark.both_stores
@pytest.mark.parametrize("end", ["seal", "roll_over"])
def test_a_sealed_run_with_no_state_is_replayed_only_once(proxy, end):
    run = long_run(proxy)
    getattr(run, end)()
    before = run.state()
    proxy.stop()
    proxy.sql("DELETE FROM facts WHERE kind LIKE ?", "saved-%")
    proxy.start()
    assert run.state() == before
    assert proxy.metric("cordon_replayed_entries_total") > DECISIONS
    proxy.restart()
    assert run.state() == before
    assert proxy.metric("cordon_replayed_entries_total") <= 2  # A successor's may be among them.


@pytest.mark.parametrize("sealed", [False, True], ids=["open", "sealed"])
def test_an_entry_lost_from_under_the_saved_state_is_found(start_proxy, sealed):
    proxy = start_proxy()
    run = long_run(proxy)
    if sealed:
        run.seal().expect(200)
    proxy.stop()
    proxy.sql("DELETE FROM entries WHERE seq = 2")
    proxy.start()
    run.get()
    wait_for_checks(proxy)
    run.get().expect(500, "journal_damaged")
    proxy.crash()
    run.decide(isolate=[AGENTS[1]]).expect(500, "journal_damaged")
    proxy.call("DELETE", run.path, proxy.admin).expect(204)
