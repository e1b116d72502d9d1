// The picked agent: its state, and what can be done to it.
"use strict";

function agentPanel(view) {
  const name = view.selected;
  if (name === null) return html("p", { class: "muted" }, "Pick an agent, here or in the graph, to see whom it reached.");
  const { isolated, revoked, sealed } = view.state;
  const [out, suspended, tokenless] = [isolated.includes(name), view.isSuspended(name), revoked.includes(name)];
  const when = sealed ? "at the seal" : "now";
  const states = [out && `Isolated ${when}`, suspended && "Suspended", tokenless && "Token revoked"].filter(Boolean);
  return [
    html("div", { class: "row apart" },
      html("div", { class: "row" }, states.length > 0 ? states.map((state) => badge(state, "bad")) : badge(`Connected ${when}`, "good"),
        view.roleOf(name) && badge(view.roleOf(name) === "store" ? "Shared store" : "Principal", "plain"),
        view.state.exposed?.some(({ agent }) => agent === name) && badge("Exposed", "warn")),
      view.mayAct && !sealed && (out || suspended
        ? actionButton(view, `act-${view.selected}`, "Restore…", "primary", () => restoreAgent(view, name))
        : actionButton(view, `act-${view.selected}`, "Isolate…", "danger", () => isolateAgent(view, name)))),
  ];
}

class AgentPart {
  constructor(view) {
    this.view = view;
    this.picker = html("select", { "aria-label": "Agent", onchange: () => view.select(this.picker.value || null) },
      html("option", { value: "" }, "No agent"), view.state.agents.map((name) => html("option", { value: name }, name)));
    this.body = html("div", { class: "stack" });
    this.node = html("div", { class: "stack" }, html("h2", {}, "Agent"), this.picker, this.body);
  }

  draw() {
    this.picker.value = this.view.selected ?? "";
    show(this.body, agentPanel(this.view));
  }
}
