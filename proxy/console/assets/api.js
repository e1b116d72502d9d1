// The public API, as the holder of one token. Paths are relative, so a prefix in front does no harm.
"use strict";

const PATIENCE_MS = 30000;

// The status is 0 when no answer came.
class Problem extends Error {
  constructor(status, { code, detail }) {
    super(detail ?? `The server answered ${status}.`);
    Object.assign(this, { status, code });
  }

  // Whether the same request may well succeed later.
  get passing() {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }
}

// Tells a lost connection apart from a fault in the console itself.
function unreachable(error) {
  if (error.name === "TimeoutError") throw new Problem(0, { detail: "Cordon does not answer." });
  throw error instanceof TypeError ? new Problem(0, { detail: "Cordon cannot be reached." }) : error;
}

const api = {
  token: sessionStorage.getItem("token"),

  // `patience` is the time in milliseconds for the whole answer. Null waits for as long as it takes.
  async request(method, path, { body, headers, signal, patience = PATIENCE_MS } = {}) {
    const response = await fetch(`v1${path}`, {
      method, body: body && JSON.stringify(body), cache: "no-store",
      signal: AbortSignal.any([signal, patience && AbortSignal.timeout(patience)].filter(Boolean)),
      headers: { Authorization: `Bearer ${this.token}`, ...(body && { "Content-Type": "application/json" }), ...headers },
    }).catch(unreachable);
    if (!response.ok) throw new Problem(response.status, await response.json().catch(() => ({})));
    return response;
  },

  async get(path, signal, patience) {
    return (await this.request("GET", path, { signal, patience })).json().catch(unreachable);
  },

  async post(path, body, headers) {
    try {
      return await (await this.request("POST", path, { body, headers })).json().catch(unreachable);
    } catch (error) {
      // A balancer's own error has no code, and says as little as silence does.
      if (error.passing && !error.code) error.message += " This may have taken effect all the same. Look before you repeat it.";
      throw error;
    }
  },

  // Waits on the live tail. True once the run has more than `after`, and false if the tail ends first.
  async awaitEntry(run, after, signal) {
    const response = await this.request("GET", `${run}/entries?after=${after}`, { headers: { Accept: "text/event-stream" }, signal });
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let piece; !(piece = await reader.read().catch(unreachable)).done;) {
      if (/\w/.test(piece.value)) return true; // A keep-alive is a colon alone.
    }
    return false;
  },
};
