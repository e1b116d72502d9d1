// The graph of the run, as of the entry that is shown.
"use strict";

const UNNAMED_USES = { retrievals: "documents", other_tools: "other tools", other_edges: "other receivers" };

// The most stopped and the busiest take turns, so that neither kind buries the other.
function mostTelling(rows) {
  const by = (countOf) => rows.filter(countOf).sort((a, b) => countOf(b) - countOf(a));
  const [stopped, busiest] = [by((row) => row.stopped), by((row) => row.passed + row.stopped)];
  return [...new Set([...busiest.flatMap((row, i) => [stopped[i] ?? row, row]), ...rows])];
}

// The server's answer, in the form that graph.js and the tables take.
function sceneOf({ entries, counted, agents, edges, uses }) {
  const speakers = new Set(edges.filter((edge) => edge.state === "open").map((edge) => edge.from));
  const named = mostTelling(uses).map((use) => ({ ...use, what: UNNAMED_USES[use.kind] ?? freeText(use.tool) }));
  return {
    seq: entries - 1, counted, agents, isolated: [...agents.keys()].filter((index) => !speakers.has(index)),
    edges: edges.map((edge) => ({ ...edge, open: edge.state === "open", absent: edge.state === "absent", messages: edge.passed })),
    calls: named.filter((use) => use.kind !== "other_edges"), strays: named.filter((use) => use.kind === "other_edges"),
  };
}

// The tables read `scene`, which is null until the server has answered.
class GraphPart {
  constructor(view) {
    Object.assign(this, { view, question: new Question(view), pastExposures: new Question(view), scene: null, drawn: [], wasLive: true });
    this.canvas = svg("svg", { class: "graph", role: "group", "aria-label": "Communication graph" });
    [this.head, this.picture, this.roster] = [html("div", { class: "row apart" }), html("div", { class: "picture" }, this.canvas), html("div")];
    this.node = html("div", { class: "scene" }, this.head, this.picture, this.roster);
    const observer = new ResizeObserver(() => requestAnimationFrame(() => view.draw()));
    observer.observe(this.picture);
    view.signal.addEventListener("abort", () => observer.disconnect());
  }

  // The run's state says who is exposed now. The past has to be traced, and until that is answered
  // it shows those who were exposed then and still are.
  exposures() {
    const { state, seq, live, parts } = this.view;
    const { exposed } = parts;
    const past = this.pastExposures.ask(exposed.applies && !live ? `/exposures?seq=${seq}` : null);
    const traced = live ? !state.exposed && exposed.question.answer : this.pastExposures.current && past;
    const steps = traced ? traced.exposures.map(({ path }) => path.at(-1))
      : (state.exposed ?? []).filter((step) => step.runId !== state.runId || step.seq <= seq);
    return steps.filter(({ agent }) => state.agents.includes(agent)).map(({ agent, via }) => ({
      agent: state.agents.indexOf(agent),
      ...(state.agents.includes(via) ? { sender: state.agents.indexOf(via) } : { source: via === "retrieval" ? UNNAMED_USES.retrievals : freeText(via) }),
    }));
  }

  // A hold has no entry, so it belongs to the present.
  holds() {
    const { state, live, parts } = this.view;
    return (live && parts.holds.holds || []).filter((hold) => hold.status === "pending" && state.agents.includes(hold.agent))
      .map(({ agent, subject }) => ({ agent: state.agents.indexOf(agent), what: subject.tool && freeText(subject.tool) }));
  }

  summary(scene) {
    const { view, question } = this;
    const sum = (rows) => rows.reduce((total, row) => total + (row.stopped ?? 0), 0);
    const cut = scene.edges.filter((edge) => edge.state === "cut");
    const fallen = cut.filter((edge) => edge.cutBy === "fallback").length;
    const [calls, messages, stores] = [sum(scene.calls), sum(scene.edges) + sum(scene.strays), view.state.stores?.length];
    return html("div", { class: "row" }, html("h2", {}, counted(scene.roles.filter((role) => !role).length, "agent")),
      stores > 0 && badge(counted(stores, "store"), "plain"),
      scene.isolated.length > 0 && badge(`${figure(scene.isolated.length)} isolated`, "bad"),
      cut.length > fallen && badge(`${counted(cut.length - fallen, "edge")} cut`, "bad"),
      fallen > 0 && badge(`${counted(fallen, "edge")} cut by a fallback`, "bad"),
      scene.exposures.length > 0 && badge(`${figure(scene.exposures.length)} exposed`, "warn"),
      calls > 0 && badge(`${counted(calls, "call")} refused`, "bad"), messages > 0 && badge(`${counted(messages, "message")} stopped`, "bad"),
      !scene.counted && badge("Still counting: no traffic is shown yet", "warn"),
      !this.pastExposures.current && html("small", { class: "muted" }, "Finding who else was exposed…"),
      question.problem && html("small", { class: "muted" }, `The graph is of entry ${scene.seq}: ${question.problem}`));
  }

  refresh() {
    if (this.scene?.counted === false) this.question.again();
  }

  draw() {
    const { view, question } = this;
    const answer = question.ask(`/scene?entries=${view.seq + 1}`);
    this.node.setAttribute("aria-busy", !question.current);
    // A few entries more make no difference to the present, but a picture of the wrong time must not mislead.
    this.node.classList.toggle("outdated", !question.current && (!view.live || !this.wasLive));
    if (question.current) this.wasLive = view.live;
    if (!answer) return show(this.head, html("p", { class: "muted" }, question.problem ?? "Reading the graph…"));
    if (answer !== this.answer) Object.assign(this, { answer, scene: sceneOf(answer) });
    const { agents } = this.scene;
    const extras = {
      roles: agents.map((name) => view.roleOf(name)), exposures: this.exposures(), holds: this.holds(), reach: view.parts.trace.reach,
      selected: view.selected === null ? null : agents.indexOf(view.selected),
      room: { width: this.picture.clientWidth, height: this.picture.clientHeight },
    };
    const scene = { ...this.scene, ...extras, onSelect: (index) => view.select(agents[index] === view.selected ? null : agents[index]) };
    const drawn = [answer, JSON.stringify(extras)];
    show(this.head, this.summary(scene), graphLegend(scene));
    if (drawn.every((part, i) => part === this.drawn[i])) return;
    this.drawn = drawn;
    showOrHide(this.roster, graphRoster(scene));
    drawGraph(this.canvas, scene);
  }
}
