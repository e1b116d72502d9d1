"""What a user's type checker sees. mypy --strict also fails on an ignore that is not needed."""

import cordon


def blocking(agent: cordon.Agent) -> list[cordon.Message]:
    @agent.guard()
    def double(number: int) -> int:
        return 2 * number

    double("two")  # type: ignore[arg-type]
    agent.receive(wait="long")  # type: ignore[arg-type]
    agent.send("coder").no_such_member()  # type: ignore[attr-defined]
    agent.show_result(agent.ask("web", arguments={"url": "a"})["seq"], b"a page")
    agent.hop("coder", 7)  # type: ignore[arg-type]
    return agent.receive(wait=double(1))


async def awaiting(run: cordon.AsyncRun) -> list[cordon.Message]:
    run.seal()  # type: ignore[unused-coroutine]
    await run.agents["coder"].ask(7)  # type: ignore[arg-type]
    return await run.agents["coder"].receive()
