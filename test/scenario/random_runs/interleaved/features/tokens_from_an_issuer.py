"""Agents also call with JWTs, which their revocation must stop like any token."""

from harness.issuer import Issuer

from . import Feature, action
from .messages import AGENTS


class TokensFromAnIssuer(Feature):
    """Features are made in the order of their names, so those agents are there by now."""

    def __init__(self, stage):
        super().__init__(stage)
        self.issuer = stage.closing(Issuer())
        for agent in AGENTS:
            stage.settings["agents"][agent]["identity"] = self.issuer.identity(agent)
        self.first = {agent: self.issuer.token(agent) for agent in AGENTS}

    def send(self, agent, token, is_allowed):
        stage = self.stage

        def check(call):
            if call.status is not None and call.status < 500 and not is_allowed(call.status):
                stage.breach("identity", f"{call.name} got {call.status} {call.body}")

        receiver = stage.agent(but=agent)
        body = stage.say(agent, "body")
        stage.call(agent, "POST", f"/agents/{receiver}", body, token=token, then=check)

    @action(2)
    def send_with_new_jwt(self):
        agent = self.rng.choice(AGENTS)
        self.send(agent, self.issuer.token(agent), lambda status: status != 401)

    @action(2)
    def send_with_first_jwt(self):
        """It never works again once its agent has been revoked."""
        agent = self.rng.choice(AGENTS)
        revocations = self.stage.promises.revocations
        spent = any(each.agent == agent and each.token is None for each in revocations)
        self.send(agent, self.first[agent], lambda status: status >= 400 or not spent)

    @action(0.5)
    def send_with_forged_jwt(self):
        agent = self.rng.choice(AGENTS)
        self.send(agent, self.issuer.forged(agent), lambda status: status == 401)
