"""A server on stdio that knows both revisions, on the official SDK."""

from typing import Annotated

from mcp.server.mcpserver import Context, MCPServer, Resolve, Sample
from mcp.types import CreateMessageResult, SamplingMessage, TextContent

server = MCPServer("kit")


def ask_model():
    prompt = SamplingMessage(role="user", content=TextContent(type="text", text="A colour?"))
    return Sample([prompt], max_tokens=5)


@server.tool()
def sample(answer: Annotated[CreateMessageResult, Resolve(ask_model)]) -> str:
    return answer.content.text


@server.tool()
async def change(context: Context) -> str:
    await context.report_progress(1)
    await context.notify_tools_changed()
    return "changed"


server.run()
