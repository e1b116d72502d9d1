// One run: keeps its state current, and draws it as of the chosen entry.
"use strict";

const PAGE_ENTRIES = 10000;
const POLL_MS = 2000;
const REDRAW_MS = 250;
const MOST_HOLDS = 20;
const CROWDED_AGENTS = 6;

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

class RunView {
  constructor(name, mayAct, signal) {
    Object.assign(this, {
      path: `/runs/${encodeURIComponent(name)}`, mayAct, signal,
      seq: 0, live: true, connected: false, selected: null, fromSeq: 0, holds: [], swarms: [], trust: new Map(),
      asked: 0, answered: 0, tracer: new Tracer(this),
    });
  }

  async open(root) {
    await this.readState();
    // An alias may pass to a successor, and this view must stay with its own journal.
    this.path = `/runs/${encodeURIComponent(this.state.runId)}`;
    this.journal = new Journal(this.state.agents);
    while (this.journal.entries.length < this.state.entries) {
      show(root, html("p", { class: "muted", role: "status" }, `Reading entry ${figure(this.journal.entries.length)} of ${figure(this.state.entries)}…`));
      await this.readPage();
    }
    this.build(root);
    this.draw(true);
    this.keep(() => this.follow());
    this.keep(() => this.refresh());
  }

  async readPage() {
    const { timeline } = await api.get(`${this.path}/timeline?after=${this.journal.last}&limit=${PAGE_ENTRIES}`, this.signal);
    if (timeline.length === 0) throw new Error("The journal has fewer entries than the run counts.");
    timeline.forEach((item) => this.journal.add(item));
  }

  // A slow answer to the poll must not replace the state that was read after an action.
  async readState() {
    const turn = ++this.asked;
    const response = await api.request("GET", this.path, { signal: this.signal });
    const state = await response.json().catch(unreachable);
    if (turn > this.answered) Object.assign(this, { state, etag: response.headers.get("ETag"), answered: turn });
  }

  // Each of the first holds is described once. One that is answered meanwhile stays undescribed.
  async readHolds(get) {
    const { holds } = await get("/holds");
    await Promise.all(holds.slice(0, MOST_HOLDS).map(async (hold) => {
      hold.lines = this.holds.find(({ id }) => id === hold.id)?.lines ?? (await get(`/holds/${hold.id}`).catch(() => ({}))).lines;
    }));
    this.holds = holds;
  }

  async refresh() {
    const get = (path) => api.get(this.path + path, this.signal);
    await this.readState();
    if (this.mayAct) await this.readHolds(get);
    if (this.state.intents.length > 0) {
      const known = this.swarms.length;
      // A browser cannot put "." or ".." in a path.
      const trust = await Promise.all(this.state.intents.filter((agent) => !/^\.\.?$/.test(agent)).map((agent) => get(`/trust/${encodeURIComponent(agent)}`)));
      const { records } = await get(`/swarms?after=${known - 1}`);
      this.trust = new Map(trust.map((standing) => [standing.agent, standing]));
      this.swarms = this.swarms.slice(0, known).concat(records);
    }
    this.draw();
  }

  async follow() {
    try {
      // The tail says when there is more. The timeline gives those entries with their sentences.
      for await (const newest of api.follow(this.path, this.journal.last, this.signal)) {
        if (this.connected && newest <= this.journal.last) continue;
        this.connected = true;
        while (this.journal.last < newest) await this.readPage();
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

  moveTo(seq) {
    clearInterval(this.player);
    Object.assign(this, { seq, live: seq === this.journal.last, player: null });
    this.draw(true);
  }

  select(agent) {
    this.selected = agent;
    this.picker.value = agent ?? "";
    this.draw();
  }

  traceFrom(agent, seq) {
    this.from.value = this.fromSeq = seq;
    this.moveTo(this.journal.last);
    this.select(this.journal.index.get(agent));
    this.picker.focus();
  }

  async download() {
    if (this.downloading) return;
    this.downloading = true;
    this.drawBar();
    await downloadEvidence(this).finally(() => {
      this.downloading = false;
      this.draw();
    });
  }

  // Replays from the entry that the blast radius starts at, in a few seconds whatever its length.
  play() {
    if (this.player) return this.moveTo(this.seq);
    const step = Math.ceil((this.journal.last - this.fromSeq + 1) / 40);
    this.moveTo(this.live ? this.fromSeq : this.seq);
    this.player = setInterval(() => {
      if (this.signal.aborted || (this.seq += step) >= this.journal.last) this.moveTo(this.journal.last);
      else this.draw(true);
    }, 200);
    this.draw();
  }

  build(root) {
    const { agents } = this.journal;
    this.canvas = svg("svg", { class: "graph", role: "group", "aria-label": "Communication graph" });
    this.slider = html("input", { type: "range", min: 0, "aria-label": "Entry", oninput: () => this.moveTo(this.slider.valueAsNumber) });
    this.picker = html("select", { "aria-label": "Agent", onchange: () => this.select(this.picker.value === "" ? null : Number(this.picker.value)) },
      html("option", { value: "" }, "No agent"), agents.map((name, value) => html("option", { value }, name)));
    this.from = html("input", { id: "from", type: "number", min: 0, max: 1e7, value: 0, oninput: () => {
      this.fromSeq = Math.max(0, Math.min(this.journal.last, Math.trunc(this.from.valueAsNumber || 0)));
      this.draw();
    } });
    this.playButton = html("button", { onclick: () => this.play() });
    this.liveButton = html("button", { onclick: () => this.moveTo(this.journal.last) }, "Latest");
    this.list = new EntryList(this.journal, (seq) => this.moveTo(seq));
    [this.moment, this.summary] = [html("output", { "aria-live": "off" }), html("div", { class: "row" })];
    [this.urgent, this.agent, this.rest] = [0, 1, 2].map(() => html("div", { class: "stack" }));
    root.replaceChildren(html("div", { class: `run${agents.length > CROWDED_AGENTS ? " crowded" : ""}` },
      html("section", { class: "card stage" }, html("div", { class: "row apart" }, this.summary, graphLegend()), this.canvas,
        html("div", { class: "row" }, this.playButton, this.slider, this.moment, this.liveButton)),
      html("div", { class: "side stack" }, this.urgent,
        card("Agent", html("div", { class: "picker" }, this.picker, html("label", { for: "from" }, "from entry"), this.from), this.agent), this.rest),
      this.list.node));
  }

  drawBar() {
    const { runId, alias, sealed, enforcement, outages, claimsWithdrawn, predecessor, successor } = this.state;
    document.title = `${runId} · Cordon`;
    show(document.getElementById("title"), html("h1", {}, runId), alias && html("span", { class: "muted" }, alias),
      sealed ? badge("Sealed", "plain") : this.connected ? badge("● Live", "good") : badge("Connecting…", "warn"),
      predecessor && html("a", { href: `#run=${predecessor.runId}` }, "Previous run"),
      successor && html("a", { href: `#run=${successor}` }, "The team goes on in the next run"),
      enforcement === "advisory" && badge("Advisory", "warn"),
      claimsWithdrawn.length > 0 && badge(`${counted(claimsWithdrawn.length, "claim")} withdrawn`, "bad"),
      outages.map((outage) => badge(`The ${outage.source} has ${outage.failurePosture.replace("fail_", "failed ")}`, "bad")));
    show(document.getElementById("tools"),
      actionButton(this, "download", this.downloading ? "Downloading…" : "Download evidence", "", () => this.download()),
      this.mayAct && !sealed && actionButton(this, "seal", "Seal…", "", () => sealRun(this)));
  }

  draw(moved = false) {
    if (this.signal.aborted) return;
    const { journal, selected } = this;
    if (this.live) this.seq = journal.last;
    const reach = this.tracer.reach(selected, this.fromSeq, this.seq);
    const roles = journal.agents.map((name) => this.roleOf(name));
    const exposed = this.live ? (this.state.exposed ?? []).map(({ agent }) => journal.index.get(agent)) : [];
    const scene = { ...journal.scene(this.seq), roles, exposed, reach, selected, onSelect: (agent) => this.select(agent === this.selected ? null : agent) };
    const cut = scene.edges.filter((edge) => !edge.open).length;
    const holds = holdsPanel(this);

    this.drawBar();
    drawGraph(this.canvas, scene);
    show(this.summary, html("h2", {}, counted(roles.filter((role) => !role).length, "agent")),
      roles.includes("principal") && badge("1 principal", "plain"), roles.includes("store") && badge(counted(this.state.stores.length, "store"), "plain"),
      scene.isolated.length > 0 && badge(`${scene.isolated.length} isolated`, "bad"), cut > 0 && badge(`${counted(cut, "edge")} cut`, "bad"));
    Object.assign(this.slider, { max: journal.last, value: this.seq });
    this.slider.setAttribute("aria-valuetext", `Entry ${this.seq}: ${journal.entries[this.seq].sentence}`);
    show(this.moment, `Entry ${this.seq} `, html("span", { class: "muted" }, `at ${journal.entries[this.seq].at.slice(11, 19)} UTC`));
    show(this.playButton, this.player ? "Pause" : "Replay");
    this.liveButton.disabled = this.live;
    this.urgent.hidden = !holds;
    show(this.urgent, holds);
    show(this.agent, agentPanel(this, reach));
    show(this.rest, exposedPanel(this), entryPanel(this), toolsPanel(this), claimsPanel(this), swarmsPanel(this), trustPanel(this));
    this.list.update(this.seq, moved);
  }
}
