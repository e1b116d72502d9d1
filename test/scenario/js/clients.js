// The official SDKs' clients, given only a URL and a bearer token. Each line of standard input is
// [client, method, ...arguments]. The answer is any number of {"event"} lines, then one
// {"value"} or {"error"} line.
import { randomUUID } from "node:crypto";
import { createInterface } from "node:readline";

import { SendMessageRequest, StreamResponse, Task } from "@a2a-js/sdk";
import * as a2a1 from "@a2a-js/sdk/client";
import * as mcp2 from "@modelcontextprotocol/client";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { CreateMessageRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import * as a2a03 from "a2a-0.3/client";

const print = (line) => console.log(JSON.stringify(line));

const A2A = {
  "1.0": {
    sdk: a2a1,
    request: (text) =>
      SendMessageRequest.fromJSON({ message: { messageId: randomUUID(), role: "ROLE_USER", parts: [{ text }] } }),
    task: Task.toJSON,
    event: (event) => Object.values(StreamResponse.toJSON(event))[0],
  },
  0.3: {
    sdk: a2a03,
    request: (text) => ({
      message: { kind: "message", messageId: randomUUID(), role: "user", parts: [{ kind: "text", text }] },
    }),
    task: (task) => task,
    event: (event) => event,
  },
};

async function a2a(url, token, version, binding) {
  const { sdk, request, task, event } = A2A[version];
  const fetchImpl = (target, init) => {
    const headers = new Headers(init?.headers);
    headers.set("Authorization", `Bearer ${token}`);
    return fetch(target, { ...init, headers });
  };
  const Transport = binding === "rest" ? sdk.RestTransportFactory : sdk.JsonRpcTransportFactory;
  const cardResolver = new sdk.DefaultAgentCardResolver({ fetchImpl });
  const factory = new sdk.ClientFactory({ transports: [new Transport({ fetchImpl })], cardResolver });
  const client = await factory.createFromUrl(url);
  return {
    card: () => client.getAgentCard(),
    send: async (text) => task(await client.sendMessage(request(text))),
    task: async (id) => task(await client.getTask({ id })),
    async stream(text) {
      for await (const item of client.sendMessageStream(request(text))) print({ event: event(item) });
    },
  };
}

// The major version is the SDK's. Version 2 asks the server which era it speaks.
async function mcp(url, token, major) {
  const identity = { name: "agent", version: "1" };
  const capabilities = { sampling: {} };
  const old = major === 1;
  const client = old
    ? new Client(identity, { capabilities })
    : new mcp2.Client(identity, { capabilities, versionNegotiation: { mode: "auto" } });
  const Transport = old ? StreamableHTTPClientTransport : mcp2.StreamableHTTPClientTransport;
  const transport = new Transport(new URL(url), { requestInit: { headers: { Authorization: `Bearer ${token}` } } });
  const prompts = [];
  client.setRequestHandler(old ? CreateMessageRequestSchema : "sampling/createMessage", ({ params }) => {
    prompts.push(params.messages[0].content.text);
    return { model: "none", role: "assistant", content: { type: "text", text: "forty-two" } };
  });
  await client.connect(transport);
  const options = { onprogress: (event) => print({ event }) };
  return {
    version: () => transport.protocolVersion,
    prompts: () => prompts,
    tools: async () => (await client.listTools()).tools.map((tool) => tool.name),
    call: (name, input) => client.callTool({ name, arguments: input }, ...(old ? [undefined, options] : [options])),
    close: () => client.close(),
  };
}

const clients = [];
const opener = (connect) => async (...settings) => clients.push(await connect(...settings)) - 1;
clients.push({
  a2a: opener(a2a),
  mcp: opener(mcp),
  reset: () => Promise.all(clients.splice(1).map((client) => client.close?.())),
});

for await (const line of createInterface({ input: process.stdin })) {
  const [client, method, ...values] = JSON.parse(line);
  try {
    print({ value: (await clients[client][method](...values)) ?? null });
  } catch (error) {
    print({ error: `${error.name}: ${error.message}` });
  }
}
process.exit();
