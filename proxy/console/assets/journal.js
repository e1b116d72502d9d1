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

  add(entry) {
    if (entry.seq !== this.entries.length) return;
    delete entry.prev;
    this.entries.push(entry);
    const edges = entry.edges?.map(([from, to]) => this.edge(from, to));
    if (edges) entry.graph = this.graphs.push({ seq: entry.seq, edges: Uint32Array.from(edges) }) - 1;
    if (entry.event === "delivery" && !entry.dropped) entry.edge = this.edge(entry.sender, entry.receiver);
    for (const edge of edges ?? (entry.edge === undefined ? [] : [entry.edge])) {
      if (!this.firstSeen.has(edge)) this.firstSeen.set(edge, entry.seq);
    }
    if (edges) entry.edges = { length: edges.length };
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

  // Those whom a decision or a fallback left with no outgoing edge, and those it gave one back.
  changeAt(seq) {
    const at = this.entries[seq].graph;
    const [before, after] = [at - 1, at].map((i) => new Set(this.isolatedIn(this.graphs[i])));
    const names = (set, other) => [...set].filter((i) => !other.has(i)).map((i) => this.agents[i]);
    return { isolated: names(after, before), freed: names(before, after) };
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

  // The blast radius, as a receipt counts it, with the delivery that first reached each agent.
  reach(subject, fromSeq, seq) {
    const hops = new Map([[subject, 0]]);
    const reach = { subject, steps: [], deliveries: 0, toolCalls: 0 };
    for (let i = fromSeq; i <= seq; i++) {
      const entry = this.entries[i];
      if (entry.event === "tool_call" && hops.has(this.index.get(entry.agent))) reach.toolCalls++;
      if (entry.edge === undefined) continue;
      const { from, to } = this.ends(entry.edge);
      if (!hops.has(from)) continue;
      reach.deliveries++;
      if (hops.has(to)) continue;
      hops.set(to, hops.get(from) + 1);
      reach.steps.push({ from, to, seq: i, hops: hops.get(to) });
    }
    return reach;
  }
}
