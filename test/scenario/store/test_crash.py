"""kill -9 loses nothing that was acknowledged or that a receiver saw."""

import http.client
import itertools

from harness import Reply, digest, in_background


def test_a_restart_does_not_look_like_tampering(proxy, run, planner):
    run.isolate("coder")
    before = run.state()
    proxy.crash()
    assert run.state() == before

    run.send("coder", "planner").expect(403, "edge_absent")
    run.send("tester", "planner", b"onwards").expect(200)
    assert planner.bodies == [b"onwards"]
    assert run.export().record["entries"][2]["prev"] == before["head"]


def test_an_inbox_keeps_its_acknowledgements_and_discards(proxy, run):
    read = run.send("planner", "tester", "read").json["id"]
    run.send("coder", "tester", "discarded")
    run.send("planner", "tester", b"\xff\0", headers={"Content-Type": "image/png"})
    run.isolate("coder")
    run.restore("coder")
    run.messages("tester", limit=1)
    [waiting] = run.messages("tester", after=read)
    proxy.crash()

    assert run.messages("tester") == [waiting | {"seq": waiting["seq"] + 1}]


def test_a_message_in_flight_is_not_sent_again(proxy, run, coder):
    coder.hold(Reply(b"lost"))
    sending = in_background(run.send, "planner", "coder", b"in flight")
    coder.wait_for(1)
    proxy.crash()
    coder.release()
    assert isinstance(sending.exception(), ConnectionError)

    run.send("planner", "coder", b"next").expect(200)
    assert coder.bodies == [b"in flight", b"next"]


def test_kill_under_sixteen_senders(proxy, coder):
    senders = [f"sender-{number}" for number in range(16)]
    agents = {name: {} for name in [*senders, "reader", "suspect"]}
    run = proxy.create_run(agents=agents | {"coder": {"url": coder.url}})
    coder.reply = lambda message: Reply(b"re: " + message.body)
    numbers = itertools.count()
    replies, queued, attempted = [], [], set()

    def send_until_the_crash(sender):
        try:
            while True:
                body = f"{sender} {next(numbers)}"
                attempted.add(body)
                replies.append(run.send(sender, "coder", body).expect(200))
                run.send(sender, "reader", body).expect(202)
                queued.append(body)
        except (OSError, http.client.HTTPException):
            return

    for crashes in range(3):
        traffic = [in_background(send_until_the_crash, name) for name in senders]
        coder.wait_for(len(coder.received) + 100)
        if crashes == 0:
            run.isolate("suspect")
        proxy.kill()
        for sender in traffic:
            sender.result()
        proxy.start()
        run.send("suspect", "coder").expect(403, "edge_absent")

    entries = run.export().record["entries"]
    assert len(set(coder.bodies)) == len(coder.bodies)
    for message in coder.received:
        entry = entries[int(message.headers["Cordon-Seq"])]
        assert message.headers["Cordon-Entry"] == digest(entry)
        assert (entry["bodyDigest"], entry["dropped"]) == (digest(message.body), False)
    for reply in replies:
        entry = entries[int(reply.headers["Cordon-Reply-Seq"])]
        assert (entry["bodyDigest"], entry["dropped"]) == (digest(reply.body), False)

    inbox, last = [], 0
    while messages := run.messages("reader", after=last):
        inbox += [message["body"] for message in messages]
        last = messages[-1]["id"]
    assert len(set(inbox)) == len(inbox)
    assert set(queued) <= set(inbox) <= attempted
    assert len(queued) >= 200
