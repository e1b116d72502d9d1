// Serves an MCP server that speaks stdio over HTTP: node bridge.js PACKAGE [ARGUMENT...]
// Every client shares the one process. Prints its URL, and serves until standard input ends.
import { spawn } from "node:child_process";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";
import { fileURLToPath } from "node:url";

const [name, ...rest] = process.argv.slice(2);
const script = fileURLToPath(new URL(`node_modules/${name}/dist/index.js`, import.meta.url));
const child = spawn(process.execPath, [script, ...rest], { stdio: ["pipe", "pipe", "inherit"] });
const waiting = new Map();
let lastId = 0;

createInterface(child.stdout).on("line", (line) => {
  const message = JSON.parse(line);
  if (message.method !== undefined) return;
  waiting.get(message.id)?.(message);
  waiting.delete(message.id);
});

const server = createServer(async (request, response) => {
  if (request.method !== "POST") return response.writeHead(405).end();
  const message = await json(request);
  const { id } = message;
  if (id === undefined) {
    response.writeHead(202).end();
  } else {
    // Two clients may choose the same id.
    message.id = ++lastId;
    waiting.set(message.id, (answer) => {
      response.writeHead(200, { "content-type": "application/json" });
      response.end(JSON.stringify({ ...answer, id }));
    });
  }
  child.stdin.write(`${JSON.stringify(message)}\n`);
});
server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}/`));
process.stdin.on("end", () => process.exit()).resume();
