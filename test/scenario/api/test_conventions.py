"""How requests are read: routes, strict JSON, HTTP framing and free text."""

import pytest


def test_unknown_routes_and_methods_are_problems(proxy, run):
    proxy.call("GET", "/nothing", proxy.admin).expect(404, "not_found")
    run.get("/nothing").expect(404, "not_found")
    proxy.call("PUT", "/v1/runs", proxy.admin, {}).expect(405, "method_not_allowed")
    run.call("GET", "/seal", run.defence).expect(405, "method_not_allowed")
    assert not run.state()["sealed"]


def test_json_that_could_be_read_in_two_ways_is_refused(run):
    good = b'{"event":"response","decision":"act","reason":"why"}'
    spoiled = [
        b"",
        good[:-1],
        good + b" trailing",
        good + good,
        good + b"\0",
        good.replace(b"}", b",}"),
        good.replace(b"}", b',"reason":"again"}'),
        good.replace(b"}", b',"re\\u0061son":"again"}'),
        good.replace(b"why", b"cut\\u0000here"),
        good.replace(b"reason", b"reason\\u0000x"),
        good.replace(b"why", b"\\uZZZZ"),
        good.replace(b"why", b"\\ud800"),
        good.replace(b"why", b"\xff\xfe"),
        good.replace(b"why", b"raw\nnewline"),
        good.replace(b",", b",\x01"),
        *(good.replace(b'"why"', n) for n in (b"01", b"1.", b"-.5", b"NaN")),
    ]
    for body in spoiled:
        answer = run.call("POST", "/events", run.defence, body)
        assert (answer.status, answer.code) == (400, "invalid_json"), body
    assert run.call("POST", "/events", run.defence, good).expect(201).json["seq"] == 1


def test_a_body_must_be_an_object(proxy, run):
    for body in b"[]", b"7", b"null", b'"event"':
        proxy.call("POST", "/v1/runs", proxy.admin, body).expect(400)
        run.call("POST", "/events", run.defence, body).expect(400)
        run.call("POST", "/seal", run.defence, body).expect(400)


def test_input_need_not_be_canonical_or_labelled(proxy):
    body = b"""\xef\xbb\xbf {\r\n\t"edges": [["b", "\\u0061"], ["a", "b"]],
        "agents": ["b", "a"], "runId": "loose" }\n"""
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    proxy.call("POST", "/v1/runs", proxy.admin, body, form).expect(201)

    state = proxy.call("GET", "/v1/runs/loose", proxy.admin).json
    assert (state["agents"], state["edges"]) == (["a", "b"], [["a", "b"], ["b", "a"]])


def test_an_unknown_member_is_named(proxy, run):
    for answer, name in [
        (proxy.post_run(colour="red"), "colour"),
        (proxy.post_run(Edges=[]), "Edges"),
        (proxy.post_run(agents={"a": {"uri": "x"}, "b": {}}), "uri"),
        (proxy.post_run(claims={"perfect": True}), "perfect"),
        (proxy.post_run(restoration={"limit": 3}), "limit"),
        (proxy.post_run(**{'qu"o%s\u00e9': 1}), 'qu"o'),
        (run.decide(isolate=["coder"], urgent=True), "urgent"),
        (run.post("assessment", agent="coder", basis="fixed_schedule"), "basis"),
        (run.seal(final=True), "final"),
    ]:
        answer.expect(400, "unknown_member", naming=name)


def test_a_long_unknown_member_still_gets_a_well_formed_problem(proxy):
    for padding in range(4):
        name = "x" * padding + "\U0001f600" * 500
        proxy.post_run(**{name: 1}).expect(400, "unknown_member")


def test_a_bad_query_value_is_named(run):
    for value in "x", "1.5", "-2", "1e3", "9" * 30:
        for name in "after", "limit":
            run.get("/entries", **{name: value}).expect(400, "invalid_request", name)
        for name in "after", "limit", "wait":
            run.inbox("tester", **{name: value}).expect(400, "invalid_request", name)


def test_a_misspelt_dry_run_writes_nothing(run):
    event = {"event": "assessment", "agent": "coder"}
    for query in "dryRun=maybe", "dryrun=true":
        run.call("POST", f"/events?{query}", run.defence, event).expect(400)
    assert run.state()["entries"] == 1


@pytest.mark.parametrize(
    ("given", "written"),
    [
        ('plain "text" \\ <b>', 'plain "text" \\ <b>'),
        ("100% caf\u00e9\n\x7f\U0001f600", "100%25 caf%C3%A9%0A%7F%F0%9F%98%80"),
        ("x" * 301, "x" * 300),
        ("\u00e9" * 51, "%C3%A9" * 50),
    ],
    ids=["printable", "encoded", "cut", "encoded-then-cut"],
)
def test_free_text_is_percent_encoded_and_then_cut(run, given, written):
    run.isolate("tester")
    fallback = run.write("fallback", failurePosture="fail_closed", error=given)
    response = run.write("response", decision="continue", authority=given, reason=given)
    assert fallback["error"] == response["authority"] == response["reason"] == written


def test_one_connection_serves_many_requests(proxy, run):
    with proxy.connect() as client:
        for path, token, status in [
            ("/agents/coder", run.tokens["planner"], 200),
            ("/agents/tester", run.tokens["planner"], 202),
            ("/events", run.defence, 400),
        ] * 2:
            client.start("POST", run.path + path, token, "Content-Length: 2", body=b"hi")
            client.answer().expect(status)
            client.start("GET", run.path, run.auditor)
            client.answer().expect(200)


def test_a_chunked_body_is_one_message(proxy, run, coder):
    with proxy.connect() as client:
        target = run.path + "/agents/coder"
        client.start("PUT", target, run.tokens["planner"], "Transfer-Encoding: chunked")
        for piece in b"3\r\none\r\n", b"4\r\n two\r\n", b"0\r\n\r\n":
            client.send(piece)
        client.answer().expect(200)
    assert coder.bodies == [b"one two"]


@pytest.mark.parametrize("second", ["Content-Length: 3", "Transfer-Encoding: chunked"])
def test_a_body_with_two_lengths_is_refused(proxy, run, coder, second):
    with proxy.connect() as client:
        request = ("POST", run.path + "/agents/coder", run.tokens["planner"])
        body = b"2\r\nhi\r\n0\r\n\r\n"
        client.start(*request, "Content-Length: 12", second, body=body)
        client.answer().expect(400)
    assert coder.received == []


def test_half_a_message_is_no_message(proxy, run, coder):
    with proxy.connect() as client:
        request = ("POST", run.path + "/agents/coder", run.tokens["planner"])
        client.start(*request, "Content-Length: 100", body=b"half")

    run.send("planner", "coder", b"whole").expect(200)
    assert coder.bodies == [b"whole"]
    assert len(run.deliveries()) == 1


def test_a_byte_order_mark_before_a_lone_digit_is_no_server_error(run):
    answer = run.call("POST", "/events", run.defence, b"\xef\xbb\xbf2")
    answer.expect(400, naming="JSON object")
