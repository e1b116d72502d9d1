// Agents and tool servers built on the official SDKs, which know nothing of Cordon.
// Prints their origin, and serves until standard input ends.
import { randomUUID } from "node:crypto";
import { once } from "node:events";

import { AgentCard, Task, TaskStatusUpdateEvent } from "@a2a-js/sdk";
import * as a2a1 from "@a2a-js/sdk/server";
import * as routes1 from "@a2a-js/sdk/server/express";
import { NodeStreamableHTTPServerTransport, toNodeHandler } from "@modelcontextprotocol/node";
import { InMemoryEventStore } from "@modelcontextprotocol/sdk/examples/shared/inMemoryEventStore.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { createMcpHandler, inputRequired, McpServer } from "@modelcontextprotocol/server";
import { createServer as everything } from "@modelcontextprotocol/server-everything/dist/server/index.js";
import * as a2a03 from "a2a-0.3/server";
import * as routes03 from "a2a-0.3/server/express";
import express from "express";
import { z } from "zod";

import { fixtures } from "./fixtures.js";

const app = express();
const listener = app.listen(0, "127.0.0.1");
await once(listener, "listening");
const origin = `http://127.0.0.1:${listener.address().port}`;
const never = new Promise(() => {});

// A task goes through three states, and ends with the text it was given. "stall" never ends.
function executor({ textOf, task, update }) {
  return {
    async execute({ taskId, contextId, userMessage }, bus) {
      const text = textOf(userMessage.parts[0]);
      bus.publish(task({ id: taskId, contextId }));
      bus.publish(update({ taskId, contextId }, "working", "thinking"));
      if (text === "stall") await never;
      bus.publish(update({ taskId, contextId }, "completed", `heard ${text}`));
      bus.finished();
    },
    async cancelTask() {},
  };
}

function mountAgent(path, sdk, routes, card, events) {
  const requestHandler = new sdk.DefaultRequestHandler(card, new sdk.InMemoryTaskStore(), executor(events));
  const options = { requestHandler, userBuilder: routes.UserBuilder.noAuthentication };
  app.use(`${path}/.well-known/agent-card.json`, routes.agentCardHandler({ agentCardProvider: requestHandler }));
  app.use(`${path}/rpc`, routes.jsonRpcHandler(options));
  app.use(`${path}/rest`, routes.restHandler(options));
}

const card = {
  name: "parrot",
  description: "Repeats what it hears.",
  version: "1",
  capabilities: { streaming: true, pushNotifications: true },
  defaultInputModes: ["text/plain"],
  defaultOutputModes: ["text/plain"],
  skills: [],
};
const interfaces = (path, member, extra) => [
  { url: `${origin}${path}/rpc`, [member]: "JSONRPC", ...extra },
  { url: `${origin}${path}/rest`, [member]: "HTTP+JSON", ...extra },
];

mountAgent(
  "/a2a-1.0",
  a2a1,
  routes1,
  AgentCard.fromJSON({
    ...card,
    supportedInterfaces: interfaces("/a2a-1.0", "protocolBinding", { protocolVersion: "1.0" }),
  }),
  {
    textOf: (part) => part.content.value,
    task: (ids) => a2a1.AgentEvent.task(Task.fromJSON({ ...ids, status: { state: "TASK_STATE_SUBMITTED" } })),
    update(ids, state, text) {
      const message = { messageId: randomUUID(), role: "ROLE_AGENT", parts: [{ text }] };
      const status = { state: `TASK_STATE_${state.toUpperCase()}`, message };
      return a2a1.AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON({ ...ids, status }));
    },
  },
);

mountAgent(
  "/a2a-0.3",
  a2a03,
  routes03,
  {
    ...card,
    protocolVersion: "0.3.0",
    url: `${origin}/a2a-0.3/rpc`,
    preferredTransport: "JSONRPC",
    additionalInterfaces: interfaces("/a2a-0.3", "transport"),
  },
  {
    textOf: (part) => part.text,
    task: (ids) => ({ kind: "task", ...ids, status: { state: "submitted" } }),
    update(ids, state, text) {
      const message = { kind: "message", messageId: randomUUID(), role: "agent", parts: [{ kind: "text", text }] };
      return { kind: "status-update", ...ids, status: { state, message }, final: state === "completed" };
    },
  },
);

function withSessions(Transport, createServer) {
  const sessions = new Map();
  return async (request, response) => {
    const id = request.get("Mcp-Session-Id");
    let transport = sessions.get(id);
    if (id === undefined) {
      transport = new Transport({
        sessionIdGenerator: randomUUID,
        eventStore: new InMemoryEventStore(),
        retryInterval: 100,
        onsessioninitialized: (id) => sessions.set(id, transport),
      });
      await createServer().connect(transport);
    }
    if (transport) await transport.handleRequest(request, response);
    else response.sendStatus(404);
  };
}

// The package's own launcher listens on every interface, so its server is mounted here instead.
app.all("/everything", withSessions(StreamableHTTPServerTransport, () => everything().server));

const suite = createMcpHandler(() => fixtures((list) => suite.notify[`${list}Changed`]()));
app.all("/fixtures/2026-07-28", toNodeHandler(suite));
app.all("/fixtures/2025-11-25", withSessions(NodeStreamableHTTPServerTransport, () => fixtures(() => {})));

// Four of server-everything's tools, for MCP 2026-07-28.
function stateless() {
  const server = new McpServer({ name: "stateless", version: "1" });
  const say = (text) => ({ content: [{ type: "text", text }] });
  const tool = (name, input, call) => server.registerTool(name, { inputSchema: z.object(input) }, call);

  tool("echo", { message: z.string() }, ({ message }) => say(`Echo: ${message}`));
  tool("get-sum", { a: z.number(), b: z.number() }, ({ a, b }) => say(`The sum is ${a + b}.`));
  tool("trigger-long-running-operation", { duration: z.number(), steps: z.number() }, async (input, { mcpReq }) => {
    for (let progress = 1; progress <= input.steps && !mcpReq.signal.aborted; progress++) {
      const params = { progressToken: mcpReq._meta.progressToken, progress };
      await mcpReq.notify({ method: "notifications/progress", params });
      await new Promise((resume) => setTimeout(resume, (1000 * input.duration) / input.steps));
    }
    return say("Operation completed.");
  });
  tool("trigger-sampling-request", { prompt: z.string() }, ({ prompt }, { mcpReq }) => {
    if (mcpReq.inputResponses) return say(mcpReq.inputResponses.model.content.text);
    const messages = [{ role: "user", content: { type: "text", text: prompt } }];
    return inputRequired({ inputRequests: { model: inputRequired.createMessage({ messages, maxTokens: 9 }) } });
  });
  return server;
}
app.all("/stateless", toNodeHandler(createMcpHandler(stateless)));

console.log(origin);
process.stdin.on("end", () => process.exit()).resume();
