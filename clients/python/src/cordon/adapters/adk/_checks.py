"""Refuses the versions and set-ups of ADK that cannot be guarded."""

# ruff: noqa: ANN401 (ADK's state and its tools' results are of any type.)

from typing import Any, NoReturn

from google.adk.agents import LlmAgent, LoopAgent, ParallelAgent, SequentialAgent
from google.adk.models.llm_request import LlmRequest
from google.adk.plugins.base_plugin import BasePlugin
from google.adk.runners import Runner
from google.adk.sessions import State
from google.adk.tools.agent_tool import AgentTool
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.base_toolset import BaseToolset
from google.genai import types

from ..._errors import CordonError
from .. import Unsupported, need_hooks

SCREENED_STEPS = ("instructions", "contents")
# These tools add only fixed text to a prompt.
HARMLESS_TOOLS = ("McpTool.process_llm_request", "ExampleTool.process_llm_request")


def refuse(what: str, cure: str) -> NoReturn:
    raise Unsupported(f"Cordon cannot guard {what}: {cure}")


def refusing(service: Any, what: str) -> Any:
    """Gives a service that raises on any use."""

    async def use(*_: object, **__: object) -> None:
        refuse(what, "keep it in the session's state, or behind a shared tool server")

    return type("Refusing", (service,), dict.fromkeys(service.__abstractmethods__, use))()


def cordon_error_in(error: BaseException | None) -> CordonError | None:
    """ADK wraps a plugin's error in a RuntimeError, and those of parallel agents in a group."""
    if error is None or isinstance(error, CordonError):
        return error
    inner = [error.__cause__, *getattr(error, "exceptions", ())]
    return next(filter(None, map(cordon_error_in, inner)), None)


def check_version(plugin: type[BasePlugin]) -> None:
    hooks = [name for name in vars(plugin) if name.endswith("_callback")]
    need_hooks("google-adk", BasePlugin, *hooks)
    need_hooks("google-adk", LlmAgent, "_llm_flow", "_run_async_impl", "clone")
    need_hooks("google-adk", State({}, {}), "_value")
    steps = LlmAgent(name="sample")._llm_flow.request_processors
    flow = type("request_processors", (), {getattr(step, "name", ""): step for step in steps})
    need_hooks("google-adk", flow, *SCREENED_STEPS)


def check_runner(runner: Runner) -> None:
    if not isinstance(runner, Runner):
        raise TypeError("guard takes a Runner, such as InMemoryRunner(agent)")
    if runner.app.events_compaction_config:
        refuse("compaction, whose summary has no author", "leave out events_compaction_config")
    for plugin in runner.plugin_manager.plugins:
        if plugin.name == "cordon":
            raise Unsupported("this Runner is guarded already")
        instruction = getattr(plugin, "global_instruction", None) or ""
        if not isinstance(instruction, str) or "{" in instruction:
            refuse("state in a plugin's global instruction", "put it in the agents' instructions")


def check_agent(agent: object) -> None:
    kinds: list[Any] = [LlmAgent, SequentialAgent, ParallelAgent, LoopAgent]
    name = getattr(agent, "name", None)
    if getattr(type(agent), "_run_async_impl", None) not in [k._run_async_impl for k in kinds]:
        refuse(
            f"{name!r}, a {type(agent).__name__}",
            "use LlmAgent, SequentialAgent, ParallelAgent and LoopAgent, and call a remote agent "
            "from a function tool",
        )
    if not isinstance(agent, LlmAgent):
        return
    if agent.mode not in (None, "chat"):
        refuse(f"{name!r} in the mode {agent.mode!r}", "use an AgentTool")
    if getattr(agent.model, "use_interactions_api", False):
        refuse(f"the provider's transcript of {name!r}", "leave out use_interactions_api")
    if agent.code_executor:
        refuse(f"the code executor of {name!r}", "run code in a function tool")
    for tool in agent.tools:
        if type(tool) is not AgentTool:
            check_tool(tool)
        elif not tool.include_plugins:
            refuse(f"the AgentTool {tool.name!r} without plugins", "leave out include_plugins")


def check_tool(tool: Any) -> None:
    name = getattr(tool, "name", type(tool).__name__)
    if isinstance(tool, AgentTool) or type(tool).__name__ == "NodeTool":
        refuse(f"the agent in the tool {name!r}", "list a plain AgentTool in the agent's tools")
    if isinstance(tool, BaseTool | BaseToolset):
        hook = type(tool).process_llm_request
        is_plain = hook in (BaseTool.process_llm_request, BaseToolset.process_llm_request)
        if not is_plain and hook.__qualname__ not in HARMLESS_TOOLS:
            refuse(
                f"the tool {name!r}, which runs at the provider or writes into the prompt",
                "use a function tool",
            )


def check_request(request: LlmRequest) -> None:
    if any(not getattr(tool, "function_declarations", 0) for tool in request.config.tools or []):
        refuse("a tool that runs at the model's provider", "use a function tool")


def check_input(message: types.Content | None, config: Any) -> None:
    if message and message.role == "model":
        refuse("a model's words as the application's message", "continue the session instead")
    if config and config.support_cfc:
        refuse("support_cfc, which is live mode", "leave it out")
    if config and config.model_input_context:
        refuse("model_input_context", "pass it as state_delta, and name it in an instruction")
