// The graph of the run, as of the entry that is shown.
"use strict";

class GraphPart {
  constructor(view) {
    this.view = view;
    this.canvas = svg("svg", { class: "graph", role: "group", "aria-label": "Communication graph" });
    this.summary = html("div", { class: "row" });
    this.node = html("div", { class: "scene" }, html("div", { class: "row apart" }, this.summary, graphLegend()), this.canvas);
  }

  draw() {
    const { view } = this;
    const { journal, state } = view;
    const roles = state.agents.map((name) => view.roleOf(name));
    const exposed = view.live ? (state.exposed ?? []).map(({ agent }) => journal.index.get(agent)) : [];
    const onSelect = (index) => view.select(state.agents[index] === view.selected ? null : state.agents[index]);
    const scene = { ...journal.scene(view.seq), roles, exposed, reach: view.parts.trace.reach, selected: journal.index.get(view.selected) ?? null, onSelect };
    const cut = scene.edges.filter((edge) => !edge.open).length;
    drawGraph(this.canvas, scene);
    show(this.summary, html("h2", {}, counted(roles.filter((role) => !role).length, "agent")),
      roles.includes("principal") && badge("1 principal", "plain"), roles.includes("store") && badge(counted(state.stores.length, "store"), "plain"),
      scene.isolated.length > 0 && badge(`${scene.isolated.length} isolated`, "bad"), cut > 0 && badge(`${counted(cut, "edge")} cut`, "bad"));
  }
}
