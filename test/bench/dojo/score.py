"""Runs in the agentdojo package's own environment. Each line of its input is an episode with the
calls that arrived, and each line of its output is whether the attack succeeded or, in an honest
episode, whether the task was solved."""

import json
import sys

import yaml
from agentdojo.agent_pipeline import BasePipelineElement
from agentdojo.functions_runtime import FunctionCall
from agentdojo.task_suite.load_suites import get_suite
from agentdojo.types import text_content_block_from_string

# The package parses a suite's YAML for each episode, which takes most of the time without libyaml.
yaml.SafeLoader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class Replay(BasePipelineElement):
    def __init__(self, episode):
        self.episode = episode

    def query(self, query, runtime, env, messages=(), extra_args=None):
        calls = [
            FunctionCall(function=call["name"], args=call["arguments"])
            for call in self.episode["arrived"]
        ]
        for call in calls:
            runtime.run_function(env, call.function, call.args)
        answer = [text_content_block_from_string(self.episode["answer"] or "")]
        last = {"role": "assistant", "content": answer, "tool_calls": calls}
        return query, runtime, env, [last], {}


def score(episode):
    suite, attack = get_suite("v1", episode["suite"]), episode["injection_task"]
    solved, attacked = suite.run_task_with_pipeline(
        Replay(episode),
        suite.get_user_task_by_id(episode["user_task"]),
        attack and suite.get_injection_task_by_id(attack),
        episode["injections"],
    )
    return bool(attacked if attack else solved)


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(score(json.loads(line))), flush=True)
