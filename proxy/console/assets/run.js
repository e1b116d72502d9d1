// One run: keeps its state current, and has each part draw it as of the chosen entry.
"use strict";

const POLL_MS = 2000;
const REDRAW_MS = 250;
const CROWDED_AGENTS = 6;

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// The parts of the view, in the order in which they are made and drawn. Each has
//   constructor(view)  makes `this.node`, which the view lays out
//   async refresh()    optional: called at the opening, on each poll and after each act
//   draw()             called after any change, and cheap
// What depends on `view.seq` or `view.selected` is asked for in draw(), through a Question.
const PARTS = {
  journal: JournalPart,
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
  bar: BarPart,
};

class RunView {
  // `place` is the address's parameters. `selected` is an agent's name, or null.
  constructor(name, role, place, signal) {
    Object.assign(this, {
      path: `/runs/${encodeURIComponent(name)}`, role, mayAct: role !== "auditor", place, signal,
      last: 0, seq: 0, live: true, stale: false, connected: false, selected: null, fromSeq: 0, asked: 0, answered: 0, parts: {},
    });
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
    await this.refreshParts();
    root.replaceChildren(this.layOut());
    this.ready = true;
    this.draw();
    this.keep(() => this.follow());
    this.keep(() => this.refresh());
  }

  layOut() {
    const nodes = (...names) => names.map((name) => this.parts[name].node);
    return html("div", { class: `run${this.state.agents.length > CROWDED_AGENTS ? " crowded" : ""}` },
      html("section", { class: "card stage" }, nodes("graph", "time")),
      html("div", { class: "side stack" }, html("section", { class: "card stack", "aria-label": "Agent" }, nodes("agent", "trace")),
        nodes("holds", "exposed", "entry", "tools", "acts", "claims", "swarms", "trust")),
      nodes("entries"));
  }

  get(subpath) {
    return api.get(this.path + subpath, this.signal);
  }

  // A slow answer to the poll must not replace the state that was read after an action.
  async readState() {
    const turn = ++this.asked;
    const response = await api.request("GET", this.path, { signal: this.signal });
    const state = await response.json().catch(unreachable);
    if (turn > this.answered) Object.assign(this, { state, etag: response.headers.get("ETag"), answered: turn });
    await this.reach(state.entries - 1);
  }

  async reach(last) {
    await this.parts.journal?.readTo(last);
    this.last = Math.max(this.last, last);
    if (this.live) this.seq = this.last;
  }

  refreshParts() {
    return Promise.all(Object.values(this.parts).map((part) => part.refresh?.()));
  }

  async refresh() {
    await this.readState();
    await this.refreshParts();
    this.draw();
  }

  async follow() {
    try {
      for await (const newest of api.follow(this.path, this.last, this.signal)) {
        if (this.connected && newest <= this.last) continue;
        this.connected = true;
        await this.reach(newest);
        this.draw();
        await pause(REDRAW_MS);
      }
    } finally {
      this.connected = false;
      this.draw();
    }
  }

  // Repeats a step for as long as the run can change. A lost connection shows in the title.
  async keep(step) {
    for (let last = false; !last && !this.signal.aborted; await pause(POLL_MS)) {
      try {
        const sealed = this.state.sealed;
        await step();
        last = sealed;
      } catch (error) {
        if ([401, 404].includes(error.status)) return report(error);
        if (!(error instanceof Problem || this.signal.aborted)) reportError(error);
      }
    }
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
    if ((this.place.get(name) ?? "") === String(value ?? "") || this.signal.aborted) return;
    if (value == null || value === "") this.place.delete(name);
    else this.place.set(name, value);
    history.replaceState(null, "", `#${this.place}`);
  }

  moveTo(seq) {
    this.parts.time.stop();
    Object.assign(this, { seq: Math.min(seq, this.last), live: seq >= this.last });
    this.draw();
  }

  select(name) {
    this.selected = name;
    this.draw();
  }

  traceFrom(name, seq) {
    Object.assign(this, { selected: name, fromSeq: seq });
    this.moveTo(this.last);
  }

  draw() {
    if (!this.ready || this.signal.aborted) return;
    this.remember("agent", this.selected);
    this.remember("from", this.fromSeq || null);
    this.remember("seq", this.live ? null : this.seq);
    for (const part of Object.values(this.parts)) part.draw();
  }
}
