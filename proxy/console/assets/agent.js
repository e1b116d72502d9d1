// The picked agent: its conditions now, and what can be done to it.
"use strict";

const PICKER_LETTERS = 24; // The picker may cut a longer name, so that is written out under it.
const ROLE_NAMES = { store: "Shared store", principal: "Principal" };

class AgentPart {
  constructor(view) {
    Object.assign(this, { view, question: new Question(view) });
    this.picker = html("select", { "aria-label": "Agent", onchange: () => view.select(this.picker.value || null) },
      html("option", { value: "" }, "No agent"), view.state.agents.map((name) => html("option", { value: name }, name)));
    this.body = html("div", { class: "stack" });
    this.isolate = html("div");
    this.node = html("div", { class: "stack" }, html("h2", {}, "Agent"), html("div", { class: "picker" }, this.picker, this.isolate), this.body);
  }

  refresh() {
    this.question.again();
  }

  button(act, tone = "") {
    const { view } = this;
    const agent = view.selected;
    return view.mayAct && actionButton(view, `${act}-${encodeURIComponent(agent)}`, AGENT_ACTS[act][0], tone, () => actOnAgent(view, act, agent));
  }

  // Restore leads through evidence wherever that is needed, so the other way to it is then left out.
  waysBack(conditions) {
    const acts = new Set(conditions.map(({ wayBack }) => wayBack).filter(Boolean));
    if (conditions.some(({ code }) => code === "suspended")) acts.delete("readmit");
    return [...acts].map((act, i) => this.button(act, i === 0 ? "primary" : ""));
  }

  describe({ conditions }) {
    const { view } = this;
    const when = view.state.sealed ? "at the seal" : view.stale ? "when last heard" : "now";
    const role = view.roleOf(view.selected);
    const labelOf = ({ code, label }) => (code === "isolated" ? `${label} ${when}` : label);
    const connected = !conditions.some(({ stops }) => stops);
    const waysBack = this.waysBack(conditions).filter(Boolean);
    return [
      view.selected.length > PICKER_LETTERS && html("strong", {}, view.selected),
      (connected || role) && html("div", { class: "row" },
        connected && badge(`Connected ${when}`, conditions.length > 0 || view.stale ? "plain" : "good"), role && badge(ROLE_NAMES[role], "plain")),
      conditions.length > 0 && html("ul", { class: "plain conditions", "aria-label": "Conditions" },
        conditions.map((condition) => html("li", {}, badge(labelOf(condition), condition.stops ? "bad" : "warn"), " ", condition.text))),
      waysBack.length > 0 && html("div", { class: "row" }, waysBack),
    ];
  }

  // Isolate does not wait for the conditions to be known.
  draw() {
    const { view, question } = this;
    const answer = question.ask(view.selected === null ? null : `/conditions/${encodeURIComponent(view.selected)}`);
    this.picker.value = view.selected ?? "";
    if (view.selected === null) show(this.body, html("p", { class: "muted" }, "Pick an agent, here or in the graph, to see its state and whom it reached."));
    else show(this.body, question.current ? this.describe(answer) : html("p", { class: "muted" }, question.problem ?? "Asking…"));
    showOrHide(this.isolate, view.selected !== null && (question.current ? answer.canIsolate : !view.state.sealed) && this.button("isolate", "danger"));
  }
}
