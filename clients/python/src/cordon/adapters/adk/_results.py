"""Gives the application only what was handed to the principal."""

# ruff: noqa: ANN401 (ADK's state and its tools' results are of any type.)

from asyncio import to_thread
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from google.adk.events import Event
from google.adk.runners import Runner
from google.adk.sessions import BaseSessionService, Session

from .. import Said
from ._checks import check_input, cordon_error_in
from ._events import withheld, words_of
from ._judge import Judge
from ._state import AUTHOR, STORE, WatchedState, entry_of, from_application


class Results:
    """Screens events, sessions and state for the application."""

    def __init__(self, judge: Judge) -> None:
        self.judge, self.harness = judge, judge.harness

    async def run(self, runner: Runner, **arguments: Any) -> AsyncGenerator[Event, None]:
        """Is Runner.run_async, with only those words that were handed to the principal."""
        check_input(arguments.get("new_message"), arguments.get("run_config"))
        if delta := arguments.get("state_delta"):
            arguments["state_delta"] = from_application(delta)
        waiting: dict[tuple[str, str | None], list[Event]] = {}
        try:
            async with aclosing(runner.run_async(**arguments)) as events:
                async for event in events:
                    speaker = event.author, event.branch
                    waiting.setdefault(speaker, []).append(event)
                    if not event.partial:
                        for shown in await to_thread(self.release, waiting.pop(speaker)):
                            yield shown
        except Exception as error:
            if (ours := cordon_error_in(error)) and ours is not error:
                raise ours from ours.__cause__
            raise
        for chunks in waiting.values():
            for shown in await to_thread(self.release, chunks):
                yield shown

    def release(self, events: list[Event]) -> list[Event]:
        """Screens one message for the application. The events before the last are its chunks."""
        last = events[-1]
        author, text = self.judge.said(last)
        streamed = "".join(words_of(event) for event in events[:-1])
        if streamed not in text:
            text = f"{streamed}\n{text}"
        if text and not self.judge.passes(self.harness.principal, [Said(author, text)])[0]:
            return [withheld(last)]
        return [self.with_screened_delta(event) for event in events]

    def screen_session(self, session: Session) -> Session:
        texts = [self.judge.said(event) for event in session.events]
        spoken = [said for said in texts if said.text]
        allowed = dict(zip(spoken, self.judge.passes(self.harness.principal, spoken), strict=True))
        events = [
            self.with_screened_delta(event) if allowed.get(said, True) else withheld(event)
            for event, said in zip(session.events, texts, strict=True)
        ]
        return session.model_copy(update={"events": events, "state": self.screen(session.state)})

    def with_screened_delta(self, event: Event) -> Event:
        delta = self.screen(event.actions.state_delta)
        actions = event.actions.model_copy(update={"state_delta": delta})
        return event.model_copy(update={"actions": actions})

    def screen(self, state: dict[str, Any]) -> dict[str, Any]:
        """Gives the entries of a state that the application may have."""
        keys = [key for key in state if not key.endswith(AUTHOR)]
        texts = [entry_of(state, key) for key in keys]
        allowed = self.judge.passes(self.harness.principal, texts) if keys else []
        return {key: state[key] for key, ok in zip(keys, allowed, strict=True) if ok}


class Sessions(BaseSessionService):
    """The application's view of the session service."""

    def __init__(self, service: BaseSessionService, results: Results) -> None:
        self.service, self.results = service, results

    async def create_session(self, **arguments: Any) -> Session:
        if state := arguments.get("state"):
            arguments["state"] = from_application(state)
        session = await self.service.create_session(**arguments)
        return await self.screened(session)

    async def get_session(self, **arguments: Any) -> Session | None:
        session = await self.service.get_session(**arguments)
        return await self.screened(session) if session else None

    async def list_sessions(self, **arguments: Any) -> Any:
        found = await self.service.list_sessions(**arguments)
        return found.model_copy(
            update={"sessions": [await self.screened(s) for s in found.sessions]}
        )

    async def get_user_state(self, **arguments: Any) -> dict[str, Any]:
        return await to_thread(self.results.screen, await self.service.get_user_state(**arguments))

    async def delete_session(self, **arguments: Any) -> None:
        await self.service.delete_session(**arguments)

    async def append_event(self, session: Session, event: Event) -> Event:
        event.actions.state_delta = from_application(event.actions.state_delta)
        return await self.service.append_event(session, event)

    async def flush(self) -> None:
        await self.service.flush()

    async def screened(self, session: Session) -> Session:
        if not session.events and all(
            author == STORE for key, author in session.state.items() if key.endswith(AUTHOR)
        ):
            state = dict(WatchedState(session.state, STORE))
            return session.model_copy(update={"state": state})
        return await to_thread(self.results.screen_session, session)
