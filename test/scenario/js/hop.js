// Adds a bearer token for a client that cannot send one: TOKEN=... node hop.js URL
// Prints its own URL, and serves until standard input ends.
import { createServer, request } from "node:http";
import { pipeline } from "node:stream";

const server = createServer((incoming, outgoing) => {
  const headers = { ...incoming.headers, authorization: `Bearer ${process.env.TOKEN}` };
  const onward = request(process.argv[2], { method: incoming.method, headers, agent: false }, (reply) => {
    outgoing.writeHead(reply.statusCode, reply.headers).flushHeaders();
    pipeline(reply, outgoing, () => {});
  });
  onward.on("error", () => outgoing.destroy());
  outgoing.on("close", () => onward.destroy());
  incoming.pipe(onward);
});
server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}/`));
process.stdin.on("end", () => process.exit()).resume();
