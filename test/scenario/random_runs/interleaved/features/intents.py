"""Intents whose scope only the evaluator can judge, and the holds that its doubts lead to."""

from ..stage import TEAM
from ..wire import encode
from . import ALONE, LAST, Feature, action

DESCRIBED = [{"description": "Work with the team"}]
PATTERNS = [
    {"resource": "agent://*", "action_type": "SEND"},
    {"resource": "tool://**", "action_type": "EXECUTE"},
    {"resource": "tool://**", "action_type": "READ"},
]
# The match, the distance and the confidence.
OPINIONS = [("within", 0.1, 0.9)] * 15 + [("outside", 0.6, 0.3)] * 2 + [("outside", 0.9, 0.9)]


class Intents(Feature):
    def __init__(self, stage):
        super().__init__(stage)
        stage.settings["intent"] = {"evaluator": stage.mock("evaluator", self.evaluate)}
        if stage.chance(0.8):  # Or a few violations soon void each contract.
            stage.settings["intent"]["compliance_min_actions"] = 10_000
        stage.observers.append(self.note_hold)
        self.holds = {}  # The arguments of each held call, by the hold's id.

    def begin(self):
        for agent in self.rng.sample(self.stage.agents, self.rng.randint(2, 3)):
            self.stage.finish(self.bind_intent(agent))

    @action(1, LAST)
    def bind_intent(self, agent=None):
        terms = {"purpose": "Fix the build", "sponsor": "owner"}
        terms["scope"] = DESCRIBED if self.stage.chance(0.8) else PATTERNS
        if self.stage.chance(0.1):
            terms["e_base"] = 100  # Violations now cost trust, until the proxy isolates the agent.
        return self.stage.command("PUT", f"/intents/{agent or self.stage.agent()}", terms)

    @action(1, ALONE)
    def compare_trust(self):
        """The list of trust has each agent with an intent, as its own route gives it."""
        stage = self.stage

        def ask(path):
            call = stage.finish(stage.start("GET", TEAM + path, stage.proxy.admin))
            return call.json if call.status == 200 else None  # The stage asks why it failed.

        listed, state = ask("/trust"), ask("")
        if listed is None or state is None:
            return
        if sorted(one["agent"] for one in listed["trust"]) != sorted(state["intents"]):
            stage.breach("wrong trust", f"{listed} is not of {state['intents']}")
        for one in listed["trust"][:1]:
            own = ask(f"/trust/{one['agent']}") or one
            if any(own[name] != one[name] for name in ("intent_id", "compliance_rate")):
                stage.breach("wrong trust", f"the list says {one}, not {own}")

    def evaluate(self, request):
        if self.stage.chance(0.03):
            request.reply(status=500)
            return
        opinion = self.rng.choice(OPINIONS)
        self.stage.note(f"  the evaluator says {opinion}")
        members = ("scope_match", "scope_distance", "confidence")
        request.reply(dict(zip(members, opinion, strict=True)))

    def note_hold(self, call):
        if "cordon-held" in call.headers:
            self.holds[call.headers["cordon-held"]] = call.arguments

    @action(3, ALONE)
    def resolve_hold_and_repeat(self):
        if not self.holds:
            return
        stage, hold = self.stage, self.rng.choice(list(self.holds))
        agent, method, path, body, headers, token = self.holds.pop(hold)
        if stage.chance(0.9):
            approve = stage.chance(0.8)
            answer = stage.finish(stage.command("POST", f"/holds/{hold}", {"approve": approve}))
            if approve and answer.status == 200:
                for text in stage.marks.find(encode(body)):
                    text.approved_holds.append(answer.json["kind"])
        # A second call with the same key would wait for the first, and not for a mock.
        for _ in range(2 if stage.chance(0.3) and "Idempotency-Key" not in headers else 1):
            headers = headers | {"Cordon-Held": hold}
            stage.call(agent, method, path, body, headers, token, self.note_repeat)
            stage.come_to_rest()

    def note_repeat(self, call):
        if any(text.arrived for text in self.stage.marks.find(call.sent)):
            self.stage.outcomes.add("held and then passed")
