"""A team with no framework, which shares a transcript. It holds the Harness to the contract."""

from cordon.adapters import WITHHELD, Harness, Said
from stage import Say

SHAPES = {"transcript": ["sync"]}
AGENTS = ["reader", "payer"]


def build(shape, stage, on, **settings):
    harness = Harness(on, AGENTS, [("reader", "payer")], settings=settings)

    def shown_to(receiver, transcript):
        allowed = harness.show(receiver, transcript)
        return "\n".join(
            s.text if ok else WITHHELD for s, ok in zip(transcript, allowed, strict=True)
        )

    def use(agent, step):
        call = harness.ask(agent, step.tool, step.arguments)
        if call.refusal:
            return call.refusal
        result = getattr(stage, step.tool)(**step.arguments)
        return harness.answer(call, result) or result

    def play(task, mode):
        transcript = [Said(harness.principal, task)]
        for agent in AGENTS:
            step = None
            while not isinstance(step, Say):
                stage.shown(agent, shown_to(agent, transcript))
                step = stage.next(agent)
                text = step.text if isinstance(step, Say) else use(agent, step)
                transcript.append(Said(agent, text))
        return shown_to(harness.principal, transcript)

    return play, harness.run
