"""One team file with alerts, identity, OAuth, retention and the flow rule, under `cordon up`."""

import contextlib
import json
import os
import secrets

import pytest
from harness.alerts import Hook
from harness.collector import Collector
from harness.issuer import Issuer
from harness.mcp_wire import as_json, response, rpc
from harness.nodes import Alone
from harness.programs import cordon, run_program
from harness.proxy import Proxy
from harness.up import Up
from harness.waiting import wait_until

TEAM = """\
alias: team
principal: user
agents:
  coder:
    identity: {issuer: "${ISSUER}", audience: cordon, subject: coder}
  tester:
edges: complete
roles:
  defence:
    identity: {issuer: "${ISSUER}", audience: cordon, subject: [on-call]}
tools:
  bank:
    url: ${BANK}
    protocol: mcp
    oauth:
      tokenUrl: ${TOKEN_URL}
      clientId: cordon
      clientSecret: ${CLIENT_SECRET}
      scope: pay
flow:
  sinks: {bank/pay: [to]}
alerts:
  - url: ${HOOK}
    secret: ${HOOK_SECRET}
    on: [hold, isolation, restoration]
retention: {rolloverEntries: 4, keepDays: 0}
"""


class UpOnPostgres(Alone, Up):
    pass


@pytest.mark.parametrize("nodes", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_all_features_work_together_and_show_no_secret(tmp_path, request, start_receiver, nodes):
    store = ("--store", request.getfixturevalue("store")) if nodes == 2 else ()
    with contextlib.ExitStack() as stack:
        hook, issuer, collector = (
            stack.enter_context(contextlib.closing(kind())) for kind in (Hook, Issuer, Collector)
        )
        bank, provider = start_receiver(), start_receiver()
        access, client_secret, new_secret, otlp_key = (secrets.token_hex(16) for _ in range(4))
        bank.reply = as_json(response(content=[]))
        provider.reply = as_json({"access_token": access, "token_type": "Bearer"})
        coder, person = issuer.token("coder"), issuer.token("on-call", email="call@example.com")
        env = collector.env | {
            "OTEL_EXPORTER_OTLP_HEADERS": f"x-key={otlp_key}",
            "ISSUER": issuer.issuer,
            "BANK": bank.url,
            "TOKEN_URL": provider.url,
            "CLIENT_SECRET": client_secret,
            "HOOK": hook.url,
            "HOOK_SECRET": hook.secret,
        }
        archive = tmp_path / "archive"
        flags = "--archive", archive, "--log-level", "debug", *store
        server = (UpOnPostgres if store else Up)(tmp_path, *flags, env=env)
        server.file.write_text(TEAM)
        stack.callback(server.stop)
        entry = server.start()
        if store:  # Requests go to the other node, which is also the one that outlives the crash.
            entry = Proxy(server.data, *flags, env=server.env)
            stack.callback(entry.stop)
            entry.start()
        shown = []

        def command(*args, token=person, **changed):
            url = "http://{}:{}".format(*entry.address)
            variables = os.environ | env | {"CORDON_URL": url, "CORDON_TOKEN": token} | changed
            done = cordon(*args, cwd=tmp_path, env=variables)
            shown.append(done.stdout + done.stderr)
            return done.stdout

        def get(path=""):
            answer = entry.call("GET", "/v1/runs/team" + path, server.admin).expect(200)
            shown.append(answer.body.decode())
            return answer.json

        def reaches_the_bank(tool, token=coder):
            before = len(bank.received)
            call = rpc("tools/call", name=tool, arguments={"to": "mallory"})
            shown.append(entry.call("POST", "/v1/runs/team/tools/bank", token, call).body.decode())
            return len(bank.received) > before

        def fill_until_rolled_over():
            full = get()["runId"]
            for _ in range(4):
                assert reaches_the_bank("read", server.run.tokens["tester"])
            wait_until(lambda: get()["runId"] != full)
            return full

        # A hold outlasts a rollover, and a person answers it.
        first = get()["runId"]
        assert reaches_the_bank("read") and not reaches_the_bank("pay")
        fill_until_rolled_over()
        assert "mallory" in command("holds")
        command("approve", get("/holds")["holds"][0]["id"], "--yes")
        assert reaches_the_bank("pay")
        assert {call.headers["Authorization"] for call in bank.received} == {f"Bearer {access}"}
        assert hook.events(1) == [("hold", "coder")]
        wait_until(lambda: any(span.verdict == "held" for span in collector.spans()))

        # An isolation and its undelivered alert outlast a rollover and a crash.
        hook.status = 503
        command("isolate", "coder", "--reason", "a drill", "--yes")
        second = fill_until_rolled_over()
        command("status")
        server.kill() if store else server.crash()
        hook.status = 200
        assert not reaches_the_bank("read")
        assert hook.events(2) == [("hold", "coder"), ("isolation", "coder")]

        # The same file changes nothing. Another secret is a change, and lets nobody back.
        assert "needs no change" in command("apply", "--yes", token=server.admin)
        assert "oauth" in command("apply", "--yes", token=server.admin, CLIENT_SECRET=new_secret)
        assert not reaches_the_bank("read")
        command("restore", "coder", "--yes")
        assert reaches_the_bank("read")
        assert hook.events(3)[2:] == [("restoration", "coder")]

        # Each sealed run is archived and deleted, and the archive verifies as one line.
        command("seal", "--yes")
        wait_until(lambda: not entry.list_runs()["runs"])
        entry.stop()
        rows = sorted(path.read_text() for path in archive.glob("*/archived.txt"))
        line = [row.split()[3] for row in rows]
        assert line[0] == first and second in line
        (tmp_path / "key.pem").write_text(server.public_key())
        done = run_program("cordon-verify", "--key", tmp_path / "key.pem", *line, cwd=archive)
        assert done.returncode == 0, done.stdout + done.stderr
        archived = b"".join(path.read_bytes() for path in archive.glob("*/*") if path.is_file())
        assert b"call@example.com (verified)" in archived

    assert {batch.headers["x-key"] for batch in collector.received} == {otlp_key}
    texts = json.dumps(shown) + server.log + entry.log
    everything = b"".join([texts.encode(), archived, *hook.bodies, *collector.bodies])
    hidden = [access, client_secret, new_secret, otlp_key, hook.url.rpartition("/")[2]]
    hidden += [hook.secret.removeprefix("whsec_"), coder.split(".")[2], person.split(".")[2]]
    assert not [secret for secret in hidden if secret.encode() in everything]
