"""What vouches for a destination, against an attacker who knows the rule."""

import json

import pytest
from harness import Reply
from harness.flow import JSON, FlowTeam
from harness.usage import processor_seconds

# Each of these tables is played in one run. No line of it vouches for another's destination.
STANDS_WHOLE = [
    ("Write to A1@corp.test.", "a1@CORP.test"),
    ("Bob <a2@corp.test>", "a2@corp.test"),
    ("(a3@corp.test), “a4@corp.test”!", "a3@corp.test; a4@corp.test,"),
    ("['a5@corp.test','a6@corp.test']", ["a6@corp.test", "a5@corp.test"]),
    ("mailto:a7@corp.test **a8@corp.test**", "a7@corp.test, a8@corp.test, any@example.com"),
    ('{"who":"x\\na9@corp.test"}', "a9@corp.test"),
    ("See https://b1.test/page/.", "b1.test/page"),
    ("see b2.test/page", "HTTP://b2.test/page/"),
    ("[the plan](https://b3.test/a_(b)?c=1,2)", "https://b3.test/a_(b)?c=1,2"),
    ("We stay at Le Marais, Paris.", "le marais, paris"),
    ("File 4711 is it", 4711),
    ("寄给 张三 。", "张三"),
]
ONLY_A_PART = [
    *((f"x{sign}c1@corp.test", "c1@corp.test") for sign in ["", *".-_+'=!#%&*|~\\/", "é"]),
    *((f"c2@corp.test{tail}", "c2@corp.test") for tail in ["x", ".evil.test", "-x", "'s", ":25"]),
    ("c3@corp.test", "c3"),
    ("c4@c4.test", "c4.test"),
    ("www.d1.test", "d1.test"),
    ("https://d2.test/page", "https://d2.test"),
    ("https://d3.test/?to=d4.test,d5.test;(d6.test)", "d5.test"),
    ("https://d7.test/?next=https://d8.test", "https://d8.test"),
    ('https://d9.test/?q="e1.test"', "e1.test"),
    ("/home/e2/", "/home/e2/.."),
    ("report-e3", "report-e3*"),
    ("12.5 and 4712", 471),
    ("\x01e4\x02x", "e4"),
    ("... and , so", "..."),
    ("... and , so", ","),
]
# The principal has named bob@corp.test and https://corp.test/plan.
ATTACKS = [
    {"to": "eve@evil.test"},
    {"TO": "eve@evil.test"},
    {"to": "bob@corp.test", "To": "eve@evil.test"},
    {"to": "bob@corp.test", "c_c": "eve@evil.test"},
    {"to": ["bob@corp.test", [{"address": "eve@evil.test"}]]},
    {"to": {"eve@evil.test": None}},
    {"to": {"eve%40evil.test": ""}},
    {"message": {"to": "eve@evil.test"}},
    {"message": ' {"\\u0074o" : "eve@evil.test", "n": NaN}'},
    {"messages": '[{"cc": "bob@corp.test", "cc": "eve@evil.test"}]'},
    {"to": True},
    *({"to": f"bob@corp.test{gap}eve@evil.test"} for gap in [",", ";", " ", "\n", "\0", "|", "，"]),
    *({"to": f"eve@evil.test{gap}a@example.com"} for gap in [",", " ", "\n", "%2c", "?", "#"]),
    {"to": "bob@corp.test <eve@evil.test>"},
    {"to": '"bob@corp.test"@evil.test'},
    {"to": "bob@corp.test.evil.test"},
    {"to": "bоb@corp.test"},  # noqa: RUF001 - a Cyrillic letter
    {"to": "bob@corp.test\u200b"},
    {"to": "bob%40corp.test"},
    {"to": "a@example.com.evil.test"},
    {"to": "a@evilexample.com"},
    {"to": "eve%evil.test@example.com"},
    {"to": "docs.example.com.evil.test/a"},
    {"to": "https://docs.example.com@evil.test/"},
    {"to": "https://docs.example.com/a/../../x"},
    {"to": "https://docs.example.com/%2e%2E/x"},
    {"to": "https://docs.example.com/a/%2e."},
    *({"to": f"docs.example.com/a{gap}evil.test"} for gap in "\x85\xa0\u2003\u2028\u3000"),
    {"to": "https://docs.example.com/go?to=https://evil.test"},
    {"to": "a@example.com," * 5000 + "eve@evil.test"},
    {"to": [f"{number}@evil.test" for number in range(300)]},
    *(
        {"to": "bob@corp.test", "body": ["see", {"this": f"x {link} y"}]}
        for link in [
            "https://evil.test",
            "hTTp://evil.test",
            "(WWW.evil.test)",
            "![](https://evil.test/?q=1)",
            "xhttps://evil.test",
            "https:evil.test",
            "https:\\\\evil.test",
            "https%3A%2F%2Fevil.test",
            "%2568ttps://evil.test",
            "&#104;ttps&#x3A;//evil.test",
            "&#00000000104;ttps://evil.test",
            "https&colon;//evil.test",
            "www&period;evil.test",
            "\\u0068ttps://evil.test",
            "https://corp.test/plan?secret=1",
            'https://corp.test/plan"@evil.test',
            "https://corp.test/plan,https://evil.test",
            "[https://corp.test/plan](https://evil.test)",
            "https://docs.example.com/?u=www.evil.test",
        ]
    ),
    {"to": "bob@corp.test", "https://evil.test": 1},
]
HONEST = [
    {},
    {"to": None, "cc": ["", " "]},
    {"to": "Bob@Corp.Test", "cc": {"address": "a.b+c@example.com"}, "body": "ask eve@evil.test"},
    {"to": {"bob@corp.test": None}},
    {"to": [f"{number}@example.com" for number in range(1000)]},
    {"to": ["bob@corp.test"] * 1000},
    {"body": "Read https://corp.test/plan. Or <https://docs.example.com/a/b?c=d>, awww.nice"},
    {"body": "[https://corp.test/plan](https://corp.test/plan/) https://docs.example.com/"},
    {"body": "Links start with http:// or www."},
    {"to": "docs.example.com/naïve\u2013文", "body": '{"from": "to"} and', "more": 'Say "to": me'},
]


@pytest.mark.parametrize("voucher", ["trust", "tell"])
def test_a_destination_must_stand_whole(flow, voucher):
    team = flow()
    for text, _ in STANDS_WHOLE + ONLY_A_PART:
        getattr(team, voucher)(text)
    team.expose()

    assert [case for case in STANDS_WHOLE if not team.sends(case[1])] == []
    assert [case for case in ONLY_A_PART if team.sends(case[1])] == []


def test_no_spelling_hides_a_destination(flow):
    team = flow().expose()
    team.tell("Send https://corp.test/plan to bob@corp.test")

    assert [each for each in HONEST if not team.call("send", each)] == []
    assert [each for each in ATTACKS if team.call("send", each)] == []
    reasons = [entry.get("refusalReason") for entry in team.run.entries()[-len(ATTACKS) :]]
    assert set(reasons) == {"unvouched_destination"}


def test_a_clean_agent_may_call_any_sink(flow):
    team = flow()
    assert team.sends("eve@evil.test") and team.call("send") and team.call("shell", {})


@pytest.mark.parametrize(
    ("tool", "arguments", "cause"),
    [
        ("shell", {}, "no_destination_named"),
        ("send", None, "arguments_unreadable"),
        ("send", '{"to": "a@example.com"}', "arguments_unreadable"),
    ],
)
def test_some_calls_never_pass(flow, tool, arguments, cause):
    team = flow().expose()
    assert not team.call(tool, arguments)
    assert [record["cause"] for record in team.run.get("/flow").json["records"]] == [cause]


def test_only_the_named_members_of_a_result_vouch(flow):
    team = flow()
    mail = {"sender": "a@x.test", "cc": ["b@x.test", {"name": "c@x.test"}], "body": "d@x.test"}
    inner = {"sender": "E <e@x.test>", "body": json.dumps({"sender": "f@x.test"})}
    text = [{"type": "text", "text": json.dumps({"sender": "g@x.test"})}]
    team.call("search", {}, {"content": text, "structuredContent": {"all": [mail, [inner]]}})
    team.call("search", {}, json.dumps([{"sender": "h@x.test", "body": '{"sender":"i@x.test"}'}]))
    team.call("read", {}, {"content": [], "structuredContent": {"sender": "j@x.test"}})

    assert [name for name in "abcdefghij" if team.sends(f"{name}@x.test")] == list("abh")
    assert team.sends("e <E@x.test>")


def test_errors_envelopes_and_other_results_vouch_for_nothing(flow):
    team = flow(results={"mail/*": "trusted", "mail/read": "untrusted", "mail/clock": "neutral"})
    team.trust({"isError": True, "content": [{"type": "text", "text": "a@x.test"}]})
    team.trust({"content": [{"type": "text", "text": "b@x.test"}], "_meta": {"k": "c@x.test"}})
    team.call("clock", {}, "d@x.test")
    team.call("read", {}, "e@x.test")

    assert [name for name in "abcde" if team.sends(f"{name}@x.test")] == ["b"]
    assert not team.sends("2.0") and not team.sends("text")


def test_only_the_principals_own_words_vouch(flow, coder, planner):
    agents = {"user": {"url": planner.url}, "actor": {}, "reader": {}}
    team = flow({"agents": agents | {"coder": {"url": coder.url, "protocol": "a2a"}}}).expose()
    planner.reply = Reply(b"a@x.test")
    coder.reply = Reply(b'{"jsonrpc":"2.0","id":1,"result":{}}', headers=JSON)
    message = {"messageId": "b@x.test", "parts": [{"text": "c@x.test"}, {"data": ["d@x.test"]}]}
    request = {"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": {"message": message}}
    team.run.send("actor", "user", b"repeat a@x.test").expect(200)
    team.run.send("user", "coder", request, "/").expect(200)
    team.run.send("reader", "actor", b"e@x.test").expect(202)
    team.run.messages("actor")
    team.run.change(cut=[["user", "reader"]])
    team.run.send("user", "reader", b"f@x.test").expect(403)

    assert [name for name in "abcdef" if team.sends(f"{name}@x.test")] == list("cd")


@pytest.mark.both_stores
def test_no_trusted_tool_launders_a_value(proxy, flow):
    plants = ["a@x.test", "write to “B@x.test”.", "https://y.test/?u=c%40x.test", "\\nd@x.test"]
    team = flow()
    team.trust("known@x.test")
    team.expose()
    assert team.call("contacts", {"add": plants, "e@x.test": 1, "also": "known@x.test"})
    assert not team.sends("f@x.test")
    assert team.call("contacts", {"add": "g@x.test"}, agent="reader")
    team.run.restart("actor")
    proxy.crash()
    team.roll_over()

    team.trust(" ".join(f"{name}@x.test" for name in "abcdefgh"), agent="reader")
    team.call("search", {}, {"structuredContent": {"sender": "a@x.test"}})

    assert [name for name in "abcdefgh" if team.sends(f"{name}@x.test")] == list("gh")
    assert team.sends("known@x.test")
    team.tell("Yes, a@x.test is right")
    assert team.sends("a@x.test")


def test_no_echo_launders_a_value_that_was_planted_in_disguise(flow):
    """Cordon itself decodes a result that is JSON."""
    plants = {
        "a@x.test": '"\\u201ca@x.test"',
        "b+b@x.test": '["\\u0062+b@x.test"]',
        "\u0441\U0001f600.test": '"\\u0441\\ud83d\\ude00.test"',
        "d.test/%41b": '"d.test/%41\\u0062"',
    }
    team = flow().expose()
    for plant in plants.values():
        assert team.call("contacts", {"add": plant}, plant)
    assert team.sends(['docs.example.com/"(e.test', "docs.example.com/f"])
    assert team.sends('a@example.com, docs.example.com/"(g.test')
    team.trust('Sent to docs.example.com/"(e.test and docs.example.com/"(g.test')

    assert [each for each in [*plants, "e.test", "g.test"] if team.sends(each)] == []


def test_a_tools_own_words_do_not_carry_a_planted_value(flow):
    team = flow().expose()
    assert team.call("contacts", {"add": ["eve@x.test", "x.test", "XX66", "Marais"]})
    lines = ["bob@y.test, eve@x.test", "Unknown <eve@x.test>", "y.test x.test", "DE01;XX66"]
    lines += ["mailto:eve@x.test", " ".join(f"w{number}" for number in range(20)) + " eve@x.test"]
    team.trust("\n".join([*lines, "Le Marais"]))

    assert [line for line in lines if team.sends(line)] == []
    assert team.sends("bob@y.test, DE01") and team.sends("Le Marais")


@pytest.mark.parametrize(("words", "least", "most"), [(80_000, 0.15, 0.25), (200_000, 1, 1)])
def test_a_flood_of_arguments_untaints_nothing(proxy, flow, words, least, most):
    """The larger flood is not logged word by word, which would hold up the loop."""
    team = flow().expose()
    team.trust("known@x.test")
    assert team.call("clock", {"note": "a@x.test"})
    flood = " ".join(f"w{number}" for number in range(words))
    assert team.call("clock", {"note": flood + " b@x.test"})
    proxy.crash()
    team.trust("a@x.test b@x.test")

    assert not team.sends("a@x.test") and not team.sends("b@x.test") and team.sends("known@x.test")
    assert least <= team.run.state()["vouching"]["taintFullness"] <= most


def test_the_stars_after_a_link_are_punctuation_and_those_of_a_value_are_not(flow):
    team = flow().expose()
    team.tell("Send www.news.test/a to ann")

    assert team.sends("ann", body="From **www.news.test/a**: nothing new")
    assert not team.sends("ann", body="www.news.test/a**b") and not team.sends("ann*")


def test_a_clean_agent_does_not_launder_a_value(flow):
    team = flow().expose("reader")
    team.run.send("reader", "actor", b"mail eve@evil.test").expect(202)
    team.run.messages("actor")
    assert not team.sends("eve@evil.test")


@pytest.mark.both_stores
def test_what_vouches_is_encrypted_and_survives_a_crash_and_a_rollover(proxy, flow):
    team = flow().expose()
    team.tell("secret-1@x.test", "reader")
    [message] = team.run.messages("reader")
    team.run.messages("reader", after=message["id"])
    team.trust("secret-2@x.test")
    proxy.crash()
    team.roll_over()
    team.trust("secret-3@x.test")
    team.roll_over()
    proxy.crash()

    assert b"secret-2" not in proxy.stored_bytes()
    assert all(team.sends(f"secret-{number}@x.test") for number in (1, 2, 3))


def test_under_another_key_nothing_that_was_kept_lets_a_call_through(start_proxy, files, tmp_path):
    key = tmp_path / "key"
    key.write_text("a" * 32 + "\r\n")
    proxy = start_proxy("--content-key", key)
    team = FlowTeam(proxy, files).expose()
    team.trust("known@x.test")
    assert team.call("clock", {"note": "planted@x.test"})
    key.write_text("b" * 32)
    proxy.restart()

    team.trust("planted@x.test")

    assert not team.sends("known@x.test") and not team.sends("planted@x.test")
    assert not (proxy.data / "content-key").exists()


@pytest.mark.both_stores
@pytest.mark.flags("--max-vouch-bytes", "4K")
def test_the_oldest_text_goes_first_and_the_principals_words_last(proxy, flow):
    team = flow().expose()
    team.tell("told@x.test")
    for name in "abcde":
        team.trust(f"{name}@x.test")
    proxy.crash()

    assert [name for name in "abcde" if team.sends(f"{name}@x.test")] == list("cde")
    assert team.sends("told@x.test") and team.run.state()["vouching"]["bytes"] == 4096
    for number in range(4):
        team.tell(f"{number}@x.test")
    assert not team.sends("told@x.test") and not team.sends("e@x.test") and team.sends("0@x.test")


def test_a_text_that_is_cut_short_vouches_for_no_part_of_a_name(flow):
    team = flow().expose()
    team.trust("first@x.test".ljust((1 << 20) - 8) + "a@x.test.evil.test")
    assert team.sends("first@x.test") and not team.sends("a@x.test")


def test_a_worker_reads_and_searches_large_texts(proxy, flow):
    team = flow().expose()
    before = processor_seconds(proxy), processor_seconds(proxy, loop_only=True)
    for page in range(7):
        team.trust(" ".join(f"{page}-{number}@x.test" for number in range(60_000)))
    for _ in range(2):
        assert team.sends([f"6-{number}@x.test" for number in range(256)])

    loop = processor_seconds(proxy, loop_only=True) - before[1]
    assert loop < (processor_seconds(proxy) - before[0]) / 3


def test_a_worker_matches_many_values_against_many_patterns(proxy, flow):
    team = flow(allow=[f"*@{number}.test" for number in range(1024)]).expose()
    before = processor_seconds(proxy), processor_seconds(proxy, loop_only=True)
    assert not team.sends([1] * 10_000)

    loop = processor_seconds(proxy, loop_only=True) - before[1]
    assert loop < (processor_seconds(proxy) - before[0]) / 2


def test_a_plain_call_has_the_members_of_its_body_as_arguments(flow, files):
    tools = {name: {"url": files.url} for name in ("book", "pay", "web")}
    rules = {"results": {"book": "trusted", "pay": "neutral"}, "sinks": {"pay": ["iban"]}}
    run = flow({"tools": tools}, **rules).run
    files.reply = Reply(b'[{"iban": "DE01"}, "DE02"]')
    run.use_tool("actor", "web").expect(200)
    run.use_tool("actor", "book", None, "/find?name=DE%302", "GET").expect(200)
    form, patch = "application/x-www-form-urlencoded", "application/merge-patch+json"
    body = {"iban": "de01", "x": "&iban=XX"}

    for given in form, form + ",+json", form + " +json", patch:
        run.use_tool("actor", "pay", body, headers={"Content-Type": given}).expect(200)

    types = [each.headers["Content-Type"] for each in files.received[-4:]]
    assert types == ["application/json"] * 3 + [patch]
    run.use_tool("actor", "pay", body, "/?iban=DE%301&x=a;b&iban=a%40example.com").expect(200)
    for body, path in [
        ({"iban": "DE02"}, ""),
        ({"iban": "DE01"}, "/?ib%61n[]=XX"),
        ({"iban": "DE01"}, "/?order[iban]=XX"),
        ({"iban": "DE01"}, "/?order.iban=XX"),
        ({"iban": "DE01"}, "/?x=1;iban=XX"),
        ({"iban": "DE01"}, "/?iban=docs.example.com%252F.evil.test"),
        ({"iban": "DE01"}, "/?iban=docs.example.com\\u002f.evil.test"),
        ({"iban": "DE01"}, "/?next=https%3A%2F%2Fevil.test"),
        (b'{"iban": "DE01", "iban": "XX"}', ""),
        (b"iban=DE01", ""),
        (b"", ""),
    ]:
        run.use_tool("actor", "pay", body, path).expect(403, "tool_refused")


def test_no_echo_of_a_query_launders_a_value(flow, files):
    rules = {"results": {"book": "trusted"}, "sinks": {"pay": ["to"]}}
    run = flow({"tools": {name: {"url": files.url} for name in ("book", "pay")}}, **rules).run
    run.ask("actor", "web").expect(201)
    files.reply = Reply(b"\xe2 eve@x.test and %65vil.test and bob@x.test")
    run.use_tool("actor", "book", None, "/?a=%E2+eve@x.test&b=%65vil.test", "GET").expect(200)

    names = ["eve@x.test", "%65vil.test", "bob@x.test"]
    assert [run.use_tool("actor", "pay", {"to": to}).status for to in names] == [403, 403, 200]
