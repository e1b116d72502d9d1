// A run's entries in memory, and its state as of any one of them.
"use strict";

class Journal {
  constructor(agents) {
    this.agents = agents;
    this.index = new Map(agents.map((name, i) => [name, i]));
    this.entries = [];
    this.graphs = []; // {seq, edges}, for each entry that set the graph.
    this.firstSeen = new Map(); // The seq from which each edge has been open, or was used.
    this.uses = new Map(); // {id, agent, tool}, for each tool that an agent asked for.
  }

  get last() {
    return this.entries.length - 1;
  }

  edge(from, to) {
    return this.index.get(from) * this.agents.length + this.index.get(to);
  }

  // Takes an item of the timeline.
  add({ entry, kind, sentence }) {
    if (entry.seq !== this.entries.length) return;
    delete entry.prev;
    this.entries.push(Object.assign(entry, { kind, sentence }));
    const edges = entry.edges?.map(([from, to]) => this.edge(from, to));
    if (edges) this.graphs.push({ seq: entry.seq, edges: Uint32Array.from(edges) });
    if (entry.event === "delivery" && !entry.dropped) entry.edge = this.edge(entry.sender, entry.receiver);
    for (const edge of edges ?? (entry.edge === undefined ? [] : [entry.edge])) {
      if (!this.firstSeen.has(edge)) this.firstSeen.set(edge, entry.seq);
    }
    if (edges) entry.edges = null;
    if (entry.event === "tool_call") {
      const agent = this.index.get(entry.agent);
      const key = `${agent} ${entry.tool}`;
      if (!this.uses.has(key)) this.uses.set(key, { id: this.uses.size, agent, tool: entry.tool });
      entry.use = this.uses.get(key);
    }
  }

  ends(edge) {
    return { from: Math.floor(edge / this.agents.length), to: edge % this.agents.length };
  }

  isolatedIn({ edges }) {
    const speakers = new Set(edges.map((edge) => this.ends(edge).from));
    return this.agents.map((_, i) => i).filter((i) => !speakers.has(i));
  }

  scene(seq) {
    const graph = this.graphs.findLast((candidate) => candidate.seq <= seq);
    const open = new Set(graph.edges);
    const messages = new Map();
    for (let i = 0; i <= seq; i++) {
      const { edge } = this.entries[i];
      if (edge !== undefined) messages.set(edge, (messages.get(edge) ?? 0) + 1);
    }
    const edges = [];
    for (const [edge, since] of this.firstSeen) {
      if (since > seq) break;
      const { from, to } = this.ends(edge);
      edges.push({ from, to, open: open.has(edge), messages: messages.get(edge) ?? 0 });
    }
    return { agents: this.agents, edges, isolated: this.isolatedIn(graph) };
  }

  // Who had called which tool by then, and how often, in the order of their first calls.
  toolUses(seq) {
    const uses = [];
    for (let i = 0; i <= seq; i++) {
      const { use, refused } = this.entries[i];
      if (use) (uses[use.id] ??= { ...use, ran: 0, refused: 0 })[refused ? "refused" : "ran"]++;
    }
    return uses;
  }
}

// The whole journal, as `view.journal`, for the parts that do not ask the server for pages yet.
class JournalPart {
  constructor(view) {
    this.view = view;
    view.journal = new Journal(view.state.agents);
  }

  async readTo(last) {
    const { journal } = this.view;
    while (journal.last < last) (await this.view.get(`/timeline?after=${journal.last}&limit=10000`)).timeline.forEach((item) => journal.add(item));
  }

  refresh() {
    return this.readTo(this.view.last);
  }

  draw() {}
}
