"""The recipe of docs/models.md, with the official SDKs and a stand-in for both APIs."""

import json
import re

import anthropic
import openai
import pytest
import yaml
from harness import HANG_UP, PATIENCE, Reply, in_background
from harness.flow import JSON
from harness.programs import ROOT
from harness.streams import Source

PAGE = (ROOT / "docs/models.md").read_text()
KEY = "the-real-key"
QUESTION = {"model": "m", "messages": [{"role": "user", "content": "Well?"}], "max_tokens": 9}


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.S)


def event(data):
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n".encode()


class OpenAI:
    sdk, name, target = openai, "openai", "/v1/chat/completions"
    headers = (("Authorization", f"Bearer {KEY}"), ("x-api-key", None))
    answer = b'{"choices": [{"message": {"content": "Hello"}}]}'
    opening, ending = b"", b"data: [DONE]\n\n"

    def ask(self, **options):
        answer = self.client.chat.completions.create(**QUESTION, **options)
        return answer.choices[0].message.content, answer._request_id

    def word(self, text):
        return event({"choices": [{"delta": {"content": text}}]})

    def stream(self):
        with self.client.chat.completions.create(**QUESTION, stream=True) as chunks:
            yield from (chunk.choices[0].delta.content for chunk in chunks)


class Anthropic:
    sdk, name, target = anthropic, "anthropic", "/v1/messages"
    headers = (("Authorization", None), ("x-api-key", KEY))
    answer = b'{"type": "message", "content": [{"type": "text", "text": "Hello"}]}'
    opening = event({"type": "message_start", "message": {"content": [], "usage": {}}}) + event(
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}
    )
    ending = event({"type": "message_stop"})

    def ask(self, **options):
        answer = self.client.messages.create(**QUESTION, **options)
        return answer.content[0].text, answer._request_id

    def word(self, text):
        delta = {"type": "text_delta", "text": text}
        return event({"type": "content_block_delta", "index": 0, "delta": delta})

    def stream(self):
        with self.client.messages.stream(**QUESTION) as events:
            yield from events.text_stream


@pytest.fixture(params=[OpenAI, Anthropic])
def model(request, proxy, files, monkeypatch):
    text = re.sub(r"https://api\.\w+\.com", files.url.rstrip("/"), "".join(blocks("yaml")))
    settings = yaml.safe_load(re.sub(r"\$\{\w+\}", KEY, text))
    settings["tools"]["web"] = {"url": files.url}
    model = request.param()
    model.run = proxy.create_run(agents=["user", "coder"], principal="user", **settings)
    model.reply = Reply(model.answer, headers=JSON | {"x-request-id": "r1", "request-id": "r1"})
    proxy.secrets.add(KEY)
    for name in "openai", "anthropic":
        url = "http://{}:{}{}/tools/{}".format(*proxy.address, model.run.path, name)
        monkeypatch.setenv(f"CORDON_TOOL_{name.upper()}_URL", url)
    monkeypatch.setenv("CORDON_AGENT_TOKEN", model.run.tokens["coder"])
    clients = {}
    exec(*blocks("python"), clients)
    with clients["openai"], clients["anthropic"]:
        model.client = clients[model.name]
        yield model


def refusals(run):
    return [entry.get("refusalReason") for entry in run.events("tool_call")]


def test_an_agent_thinks_with_a_key_that_it_never_holds(model, files):
    slow_down = Reply(b'{"error": {}}', 429, JSON | {"retry-after-ms": "1"})
    replies = iter([slow_down, model.reply])
    files.reply = lambda _: next(replies)
    assert model.ask() == ("Hello", "r1")
    got = files.received[-1]
    assert (got.target, json.loads(got.body)) == (model.target, QUESTION)
    assert [(name, got.headers[name]) for name, _ in model.headers] == list(model.headers)
    version = model.client.default_headers.get("anthropic-version")
    assert got.headers["anthropic-version"] == version
    assert model.run.tokens["coder"] not in str(got.headers)

    files.reply = Reply(b'{"error": {"message": "Broke"}}', 500, JSON | {"x-should-retry": "false"})
    with pytest.raises(model.sdk.InternalServerError, match="Broke"):
        model.ask()
    source = Source(files)
    source.send(model.opening + model.word("Hel"), model.word("lo"), model.ending)
    source.finish()
    assert list(model.stream()) == ["Hel", "lo"]
    assert refusals(model.run) == [None] * 4
    assert model.run.state()["exposed"] == []

    files.reply = HANG_UP
    model.client = model.client.with_options(max_retries=0)
    with pytest.raises(model.sdk.InternalServerError, match="upstream_failed"):
        model.ask()


@pytest.mark.fronted
def test_isolation_stops_it_thinking(model, files):
    source = Source(files)
    source.send(model.opening + model.word("Hel"))
    words = model.stream()
    assert next(words) == "Hel"
    model.run.isolate("coder")
    source.send(model.word("lo"))
    with pytest.raises(model.sdk.APIError, match="tool_refused"):
        next(words)
    assert source.closed.wait(PATIENCE)
    with pytest.raises(model.sdk.PermissionDeniedError, match="tool_refused"):
        model.ask()

    model.run.restore("coder")
    files.hold(model.reply)
    thinking = in_background(model.ask)
    files.wait_for(2)
    model.run.isolate("coder")
    with pytest.raises(model.sdk.PermissionDeniedError, match="tool_refused"):
        thinking.result(PATIENCE)
    assert refusals(model.run) == [None, "isolated", None]


def test_a_hold_is_an_error_and_no_answer(model, files):
    run = model.run.roll_over(flow={"sinks": {model.name: []}})
    model.client.base_url = str(model.client.base_url).replace(model.run.id, run.id)
    run.use_tool("coder", "web").expect(200)
    with pytest.raises(model.sdk.PermissionDeniedError, match="held") as raised:
        model.ask()
    hold = raised.value.response.headers["Cordon-Held"]
    run.call("POST", f"/holds/{hold}", run.defence, {"approve": True}).expect(200)
    files.reply = model.reply
    assert model.ask(extra_headers={"Cordon-Held": hold})[0] == "Hello"
