"""Tokens are replaced and revoked while calls that carry them are under way."""

from ..promises import Revocation
from . import LAST, Feature, action
from .messages import AGENTS


class Tokens(Feature):
    def __init__(self, stage):
        super().__init__(stage)
        self.revoked = {}  # The revocation of each agent that has no token.
        self.former = []  # (agent, token)

    @action(0.7, LAST)
    def revoke_token(self):
        stage, agent = self.stage, self.stage.agent()

        def acknowledged(_call):
            if agent not in self.revoked:
                self.revoked[agent] = Revocation(agent, None, stage.journal.end(), stage.step)
                stage.promises.revocations.append(self.revoked[agent])

        stage.command("DELETE", f"/tokens/{agent}", then=acknowledged)

    @action(2.5, LAST)
    def replace_token(self):
        stage = self.stage
        agent = self.rng.choice(list(self.revoked) or stage.agents)
        grace, old, asked = self.rng.choice([0, 3600]), stage.run.tokens[agent], stage.journal.end()

        def acknowledged(call):
            if agent in self.revoked:
                self.revoked.pop(agent).end = asked
            if grace == 0:
                revocation = Revocation(agent, old, stage.journal.end(), stage.step)
                stage.promises.revocations.append(revocation)
            self.former.append((agent, old))
            stage.run.tokens[agent] = call.json["token"]
            stage.proxy.secrets.add(call.json["token"])

        stage.command("POST", "/tokens", {"agent": agent, "graceSeconds": grace}, acknowledged)

    @action(0.3, LAST)
    def replace_defence_token(self):
        stage = self.stage

        def acknowledged(call):
            stage.run.defence = call.json["token"]
            stage.proxy.secrets.add(call.json["token"])

        stage.command("POST", "/tokens", {"role": "defence"}, acknowledged, stage.proxy.admin)

    @action(1)
    def send_with_former_token(self):
        if self.former:
            agent, token = self.rng.choice(self.former)
            receiver = self.rng.choice([name for name in AGENTS if name != agent])
            body = self.stage.say(agent, "body")
            self.stage.call(agent, "POST", f"/agents/{receiver}", body, token=token)
