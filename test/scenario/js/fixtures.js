// The tools, resources and prompts that the MCP conformance suite asks for by name. The SDK turns
// an inputRequired result into a request on the stream when the client has a session.
import { setTimeout as sleep } from "node:timers/promises";

import { completable, inputRequired, McpServer, ResourceTemplate } from "@modelcontextprotocol/server";
import { z } from "zod";

const text = (text) => ({ type: "text", text });
const say = (words) => ({ content: [text(words)] });
const data = btoa("The suite does not decode this.");
const image = { type: "image", mimeType: "image/png", data };
const embedded = (uri) => ({ type: "resource", resource: { uri, mimeType: "text/plain", text: "A page." } });
const messages = (...contents) => ({ messages: contents.map((content) => ({ role: "user", content })) });

const string = { type: "string" };
const form = (properties) =>
  inputRequired.elicit({ message: "Fill this in.", requestedSchema: { type: "object", properties } });
const sample = (prompt) => inputRequired.createMessage({ ...messages(text(prompt)), maxTokens: 100 });

// Asks until every question has an answer, then repeats the answers.
function ask({ mcpReq }, inputRequests, { requestState, finish = say } = {}) {
  const answers = mcpReq.inputResponses ?? {};
  if (!Object.keys(inputRequests).every((key) => key in answers)) return inputRequired({ inputRequests, requestState });
  return finish(JSON.stringify(answers));
}

async function thrice(context, method, params) {
  for (const step of [0, 50, 100]) {
    await context.mcpReq.notify({ method, params: params(step) });
    await sleep(50);
  }
  return say("Done.");
}

const choices = ["option1", "option2", "option3"];
const titled = choices.map((choice) => ({ const: choice, title: choice }));

const tools = (changed) => ({
  simple_text: () => say("Plain words."),
  image_content: () => ({ content: [image] }),
  audio_content: () => ({ content: [{ type: "audio", mimeType: "audio/wav", data }] }),
  embedded_resource: () => ({ content: [embedded("test://embedded-resource")] }),
  multiple_content_types: () => ({ content: [text("Three parts."), image, embedded("test://mixed-content-resource")] }),
  error_handling: () => ({ ...say("This always fails."), isError: true }),
  tool_with_logging: (context) => thrice(context, "notifications/message", (data) => ({ level: "info", data })),
  tool_with_progress: (context) =>
    thrice(context, "notifications/progress", (progress) => ({
      progressToken: context.mcpReq._meta?.progressToken ?? 0,
      progress,
      total: 100,
    })),
  logging_tool: (context) => context.mcpReq.log("info", "A line.").then(() => say("Done.")),
  async reconnection(context) {
    context.http?.closeSSE?.();
    return sleep(100, say("Resumed."));
  },
  trigger_tool_change: () => (changed("tools"), say("Done.")),
  trigger_prompt_change: () => (changed("prompts"), say("Done.")),
  sampling: (context) => ask(context, { model: sample("Speak.") }),
  missing_capability: (context) => ask(context, { model: sample("Speak.") }),
  elicitation: (context) => ask(context, { user: form({ username: string, email: string }) }),
  streaming_elicitation: (context) => ask(context, { user: form({ name: string }) }),
  elicitation_sep1034_defaults: (context) =>
    ask(context, {
      user: form({
        name: { type: "string", default: "John Doe" },
        age: { type: "integer", default: 30 },
        score: { type: "number", default: 95.5 },
        status: { type: "string", enum: ["active", "inactive", "pending"], default: "active" },
        verified: { type: "boolean", default: true },
      }),
    }),
  elicitation_sep1330_enums: (context) =>
    ask(context, {
      user: form({
        untitledSingle: { type: "string", enum: choices },
        titledSingle: { type: "string", oneOf: titled },
        legacyEnum: { type: "string", enum: choices, enumNames: choices },
        untitledMulti: { type: "array", items: { type: "string", enum: choices } },
        titledMulti: { type: "array", items: { anyOf: titled } },
      }),
    }),
  input_required_result_elicitation: (context) => ask(context, { user_name: form({ name: string }) }),
  input_required_result_sampling: (context) => ask(context, { capital_question: sample("Name a capital.") }),
  input_required_result_capabilities: (context) => ask(context, { model: sample("Speak.") }),
  input_required_result_list_roots: (context) => ask(context, { client_roots: inputRequired.listRoots() }),
  input_required_result_request_state: (context) =>
    ask(
      context,
      { confirm: form({ ok: { type: "boolean" } }) },
      { requestState: "first", finish: () => say(context.mcpReq.requestState() === "first" ? "state-ok" : "lost") },
    ),
  input_required_result_tampered_state: (context) =>
    ask(context, { confirm: form({ ok: { type: "boolean" } }) }, { requestState: "first" }),
  input_required_result_multiple_inputs: (context) =>
    ask(
      context,
      { user_name: form({ name: string }), greeting: sample("Greet."), client_roots: inputRequired.listRoots() },
      { requestState: "first" },
    ),
  input_required_result_multi_round: (context) =>
    context.mcpReq.requestState()
      ? ask(context, { step2: form({ color: string }) }, { requestState: "second" })
      : ask(context, { step1: form({ name: string }) }, { requestState: "first" }),
});

function verify(state) {
  if (state !== "first" && state !== "second") throw new Error("unknown state");
  return state;
}

// changed("tools") or changed("prompts") tells the listening clients that a list is new.
export function fixtures(changed) {
  const capabilities = { logging: {}, resources: { subscribe: true } };
  const server = new McpServer({ name: "fixtures", version: "1" }, { capabilities, requestState: { verify } });
  const description = "For the conformance suite.";

  for (const [name, call] of Object.entries(tools(changed))) server.registerTool(`test_${name}`, { description }, call);
  const inputSchema = z.object({ region: z.string().meta({ "x-mcp-header": "Region" }) });
  server.registerTool("test_custom_headers", { description, inputSchema }, ({ region }) => say(region));

  const resource = (name, uri, content) =>
    server.registerResource(name, uri, { description }, ({ href }, variables) => ({
      contents: [{ uri: href, mimeType: "text/plain", ...content(variables) }],
    }));
  resource("text", "test://static-text", () => ({ text: "A page." }));
  resource("binary", "test://static-binary", () => ({ blob: data }));
  resource("template", new ResourceTemplate("test://template/{id}/data", {}), ({ id }) => ({ text: `Page ${id}.` }));
  for (const method of ["subscribe", "unsubscribe"]) server.server.setRequestHandler(`resources/${method}`, () => ({}));

  const prompt = (name, get, shape) =>
    server.registerPrompt(`test_${name}`, { description, argsSchema: shape && z.object(shape) }, get);
  prompt("simple_prompt", () => messages(text("Begin.")));
  prompt("prompt_with_image", () => messages(image, text("Describe it.")));
  prompt("prompt_with_arguments", ({ arg1, arg2 }) => messages(text(`${arg1} ${arg2}`)), {
    arg1: completable(z.string(), () => []),
    arg2: z.string(),
  });
  prompt("prompt_with_embedded_resource", (input) => messages(embedded(input.resourceUri)), { resourceUri: z.string() });
  prompt("input_required_result_prompt", (context) =>
    ask(context, { user_context: form({ context: string }) }, { finish: (answers) => messages(text(answers)) }),
  );
  return server;
}
