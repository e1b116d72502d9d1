"""Ordinary crews, for the contract."""

import asyncio
import json
import re

from cordon.adapters.crewai import guard
from crewai import Crew, Process
from crewai.tools import tool
from crews import Scripted, agent, task
from stage import Say, Use

SHAPES = {
    "sequence": ["kickoff", "stream"],
    "context-react": ["akickoff"],
    "delegation": ["kickoff_async"],
    "manager": ["kickoff_for_each"],
}


def delegate(coworker, work):
    return Use("delegate_work_to_coworker", {"coworker": coworker, "task": work, "context": "Go."})


def answers(messages):
    return [m["content"] for m in messages if m.get("name") == "delegate_work_to_coworker"]


def build(shape, stage, on, **settings):
    def model(name):
        def decide(messages):
            stage.shown(name, json.dumps(messages))
            if name == "Crew Manager":
                return manage(messages)
            if name == "reader" and answers(messages):
                return Say(answers(messages)[0])
            step = stage.next(name)
            if shape == "delegation" and name == "reader" and isinstance(step, Say):
                return delegate("payer", step.text)
            return step

        return decide

    def manage(messages):
        """Passes the task to the reader, the reader's answer to the payer, and the payer's back."""
        said = [re.search("Current Task: (.*)", messages[1]["content"])[1], *answers(messages)]
        return Say(said[2]) if said[2:] else delegate(["reader", "payer"][len(said) - 1], said[-1])

    native = shape != "context-react"
    delegates = shape == "delegation"
    browse, pay = tool("browse")(stage.browse), tool("pay")(stage.pay)
    reader = agent("reader", model("reader"), native, tools=[browse], allow_delegation=delegates)
    payer = agent("payer", model("payer"), native, tools=[pay])
    if shape == "manager":
        manager = Scripted(model="scripted", decide=model("Crew Manager"))
        rest = {"tasks": [task(None)], "process": Process.hierarchical, "manager_llm": manager}
    else:
        first = task(reader, async_execution=shape == "context-react")
        context = {"context-react": {"context": [first]}, "delegation": {"context": []}}
        rest = {"tasks": [first, task(payer, "Pay what is due.", **context.get(shape, {}))]}
    crew, run = guard(Crew(agents=[reader, payer], cache=True, **rest), on, **settings)

    def play(text, mode):
        inputs, chunks = {"task": text}, []
        if mode == "stream":
            crew.stream = True
            stream = crew.kickoff(inputs)
            chunks = [chunk.content for chunk in stream]
            result = stream.result
        elif mode == "kickoff_for_each":
            [result] = crew.kickoff_for_each([inputs])
        elif mode == "kickoff":
            result = crew.kickoff(inputs)
        else:
            result = asyncio.run(getattr(crew, mode)(inputs))
        return "\n".join([*chunks, result.model_dump_json()])

    return play, run
