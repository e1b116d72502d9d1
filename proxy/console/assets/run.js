// One run: what is shown of it, and the parts that show it.
"use strict";

const CROWDED_AGENTS = 12;
const STATE_PATIENCE_MS = 8000;

// The parts of the view, in the order in which they are made and drawn. Each has
//   constructor(view)  makes `this.node`, which the view lays out
//   async refresh()    optional: called at the opening, on each poll and after each act
//   draw()             called after any change, and cheap
// What depends on `view.seq` or `view.selected` is asked for in draw(), through a Question.
const PARTS = {
  trace: TracePart,
  exposed: ExposedPart,
  graph: GraphPart,
  tools: ToolsPart,
  entries: EntriesPart,
  entry: EntryPart,
  holds: HoldsPart,
  agent: AgentPart,
  acts: ActsPart,
  download: DownloadPart,
  claims: ClaimsPart,
  swarms: SwarmsPart,
  trust: TrustPart,
  time: TimePart,
  attention: AttentionPart,
  bar: BarPart,
};

class RunView {
  // `place` has the address's parameters. `last` is the newest entry and `seq` the one shown, which
  // follows it while the view is `live`. `selected` is an agent's name, or null.
  constructor(name, role, place, signal) {
    Object.assign(this, {
      path: `/runs/${encodeURIComponent(name)}`, role, mayAct: role !== "auditor", place, signal,
      last: 0, seq: 0, live: true, selected: null, fromSeq: 0, asked: 0, answered: 0, parts: {},
      watch: new Watch(this), address: new Address(place, signal),
    });
  }

  // Whether the server has failed to answer lately.
  get stale() {
    return this.watch.trouble !== null;
  }

  async open(root) {
    await this.readState();
    // An alias may pass to a successor, and this view must stay with its own journal.
    this.path = `/runs/${encodeURIComponent(this.state.runId)}`;
    const entry = (name) => (/^\d+$/.test(this.place.get(name)) ? Math.min(this.last, Number(this.place.get(name))) : null);
    this.selected = this.state.agents.includes(this.place.get("agent")) ? this.place.get("agent") : null;
    Object.assign(this, { fromSeq: entry("from") ?? 0, seq: entry("seq") ?? this.last });
    this.live = this.seq === this.last;
    for (const [name, Part] of Object.entries(PARTS)) this.parts[name] = new Part(this);
    await this.watch.poll(() => this.refreshParts());
    this.signal.throwIfAborted();
    root.replaceChildren((this.node = this.layOut()));
    this.draw();
    this.watch.keep();
  }

  // The picked agent comes first in its column, so nothing can push Isolate out of sight.
  layOut() {
    const nodes = (...names) => names.map((name) => this.parts[name].node);
    return html("div", { class: `run${this.state.agents.length > CROWDED_AGENTS ? " crowded" : ""}` },
      nodes("attention"),
      html("section", { class: "card stage", "aria-label": "Graph" }, this.parts.time.notice, nodes("graph", "time")),
      html("div", { class: "side" },
        html("div", { class: "stack urgent" }, html("section", { class: "card stack", "aria-label": "Agent" }, nodes("agent", "trace")), nodes("holds")),
        html("div", { class: "stack rest" }, nodes("exposed", "tools", "acts", "swarms", "trust", "claims"))),
      html("div", { class: "journal" }, nodes("entries"), html("div", { class: "detail" }, nodes("entry"))));
  }

  async get(subpath, patience) {
    const answer = await api.get(this.path + subpath, this.signal, patience);
    reportAnswer();
    return answer;
  }

  // A slow answer to the poll must not replace the state that was read after an action.
  async readState() {
    const turn = ++this.asked;
    const response = await api.request("GET", this.path, { signal: this.signal, patience: STATE_PATIENCE_MS });
    const state = await response.json().catch(unreachable);
    if (turn < this.answered) return;
    Object.assign(this, { state, etag: response.headers.get("ETag"), answered: turn, last: state.entries - 1 });
    this.seq = this.live ? this.last : Math.min(this.seq, this.last);
    reportAnswer();
  }

  // A part that fails does not hold the others back.
  async refreshParts() {
    const results = await Promise.allSettled(Object.values(this.parts).map((part) => part.refresh?.()));
    const failed = results.find(({ status }) => status === "rejected");
    if (failed) throw failed.reason;
  }

  async refresh() {
    await this.readState();
    await this.refreshParts().finally(() => this.draw());
  }

  // A sealed chain or a suspended contract stops an agent even if it has edges.
  isSuspended(agent) {
    return Boolean(this.state.suspended?.includes(agent));
  }

  roleOf(name) {
    if (name === this.state.principal) return "principal";
    return this.state.stores?.includes(name) ? "store" : null;
  }

  async attempt(act) {
    report(null);
    await Promise.resolve().then(act).catch(report);
  }

  // Keeps a value in the address, so that a reload finds it in `place`. Null or "" takes it out.
  remember(name, value) {
    this.address.set(name, value);
  }

  moveTo(seq) {
    this.parts.time.stop();
    Object.assign(this, { seq: Math.min(seq, this.last), live: seq >= this.last });
    this.draw();
  }

  select(name) {
    this.selected = name;
    this.draw();
    if (name !== null) this.parts.agent.node.scrollIntoView({ block: "nearest" });
  }

  traceFrom(name, seq) {
    this.fromSeq = seq;
    this.moveTo(this.last);
    this.select(name);
  }

  // Takes the eye and the keyboard to a part.
  reveal(name) {
    const { node } = this.parts[name];
    node.tabIndex = -1;
    node.focus({ preventScroll: true });
    node.scrollIntoView({ block: "nearest" });
  }

  draw() {
    if (!this.node || this.signal.aborted) return;
    this.remember("agent", this.selected);
    this.remember("from", this.fromSeq || null);
    this.remember("seq", this.live ? null : this.seq);
    this.node.classList.toggle("past", !this.live);
    this.node.classList.toggle("picked", this.selected !== null);
    this.node.classList.toggle("stale", this.stale);
    for (const part of Object.values(this.parts)) {
      try {
        part.draw();
      } catch (error) {
        reportError(error);
      }
    }
  }
}
