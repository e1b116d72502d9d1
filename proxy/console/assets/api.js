// The public API, as the holder of one token. Paths are relative, so a prefix in front does no harm.
"use strict";

class Problem extends Error {
  constructor(status, { code, detail }) {
    super(detail ?? `The server answered ${status}.`);
    Object.assign(this, { status, code });
  }
}

// Tells a lost connection apart from a fault in the console itself.
function unreachable(error) {
  throw error instanceof TypeError ? new Problem(0, { detail: `Cordon cannot be reached (${error.message}).` }) : error;
}

const api = {
  token: sessionStorage.getItem("token"),

  async request(method, path, { body, headers, signal } = {}) {
    const response = await fetch(`v1${path}`, {
      method, signal, body: body && JSON.stringify(body),
      headers: { Authorization: `Bearer ${this.token}`, ...(body && { "Content-Type": "application/json" }), ...headers },
    }).catch(unreachable);
    if (!response.ok) throw new Problem(response.status, await response.json().catch(() => ({})));
    return response;
  },

  async get(path, signal) {
    return (await this.request("GET", path, { signal })).json().catch(unreachable);
  },

  async post(path, body, headers) {
    return (await this.request("POST", path, { body, headers })).json();
  },

  // Yields the newest seq as the live tail goes on, until the server ends it.
  async *follow(run, after, signal) {
    const headers = { Accept: "text/event-stream" };
    const response = await this.request("GET", `${run}/entries?after=${after}`, { headers, signal });
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let rest = "";
    yield after;
    for (let piece; !(piece = await reader.read().catch(unreachable)).done;) {
      const events = (rest + piece.value).split("\n\n");
      rest = events.pop();
      const newest = events.findLast((event) => event.startsWith("id:"));
      if (newest) yield parseInt(newest.slice("id:".length), 10);
    }
  },
};
