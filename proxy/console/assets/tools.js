// The scene's numbers in full: who has called which tool, and what each edge has carried.
"use strict";

const FIRST_ROWS = 6;
const MORE_ROWS = 100;

class ToolsPart {
  constructor(view) {
    Object.assign(this, { view, node: html("div", { class: "stack" }), shown: { calls: FIRST_ROWS, messages: FIRST_ROWS }, onlyPicked: false, lastStopped: new Map() });
  }

  agent(id, index) {
    return agentButton(this.view, id, this.scene.agents[index]);
  }

  // The count of what was stopped leads to the last such entry.
  counts(id, { passed, stopped, lastStopped }) {
    this.lastStopped.set(id, lastStopped);
    return [html("td", {}, figure(passed)), html("td", {}, stopped === 0 ? "0" : html("button", {
      id: `${id}-last`, class: "badge bad", title: "Go to the last of these", onclick: () => this.view.moveTo(this.lastStopped.get(id)),
    }, figure(stopped)))];
  }

  callRow(call, id) {
    return [html("td", {}, this.agent(id, call.agent)),
      html("td", {}, call.kind === "tool" ? html("code", {}, call.what) : html("em", {}, call.what)), this.counts(id, call)];
  }

  edgeRow(edge, id) {
    const state = edge.absent ? "no edge" : edge.cutBy && `cut by a ${edge.cutBy} at entry\u00a0${edge.cutAt}`;
    return [html("td", {}, this.agent(id, edge.from ?? edge.agent), " → ", edge.what ? html("em", {}, edge.what) : this.agent(`${id}-to`, edge.to),
      state && html("div", { class: "muted" }, state)), this.counts(id, edge)];
  }

  // `key` names the list. It says how many rows it holds back, and what they add up to.
  list(key, title, titles, all, cellsOf, footnote) {
    const { view } = this;
    const picked = this.scene.agents.indexOf(view.selected);
    const rows = this.onlyPicked && picked >= 0 ? all.filter((row) => [row.agent, row.from, row.to].includes(picked)) : all;
    const rest = rows.slice(this.shown[key]);
    const sum = (member) => figure(rest.reduce((total, row) => total + row[member], 0));
    const link = (name, text, change) => linkButton(`${key}-${name}`, text, () => { change(); view.draw(); });
    return all.length > 0 && card(title,
      html("div", { class: "counts" }, table(titles, rows.slice(0, this.shown[key]).map((row, i) => html("tr", {}, cellsOf(row, `${key}-${i}`))))),
      rest.length > 0 && html("p", { class: "muted" },
        `And ${figure(rest.length)} more, with ${sum("passed")} ${titles.at(-2).toLowerCase()} and ${sum("stopped")} ${titles.at(-1).toLowerCase()}.`),
      rows.some((row) => row.kind?.startsWith("other_")) && html("p", { class: "muted" }, footnote),
      all.length > FIRST_ROWS && html("div", { class: "row apart" },
        rest.length > 0 && link("more", `Show ${Math.min(rest.length, MORE_ROWS)} more`, () => (this.shown[key] += MORE_ROWS)),
        this.shown[key] > FIRST_ROWS && link("fewer", "Show fewer", () => (this.shown[key] = FIRST_ROWS)),
        picked >= 0 && link("picked", this.onlyPicked ? "Show every agent’s" : "Only the picked agent’s", () => (this.onlyPicked = !this.onlyPicked))));
  }

  draw() {
    const { scene } = this.view.parts.graph;
    if (!scene?.counted) return showOrHide(this.node, scene && card("Tool calls", html("p", { class: "muted" }, "The server is still counting this run’s calls and messages.")));
    if (scene !== this.scene) Object.assign(this, { scene, edges: mostTelling([...scene.edges.filter((edge) => !edge.open || edge.passed + edge.stopped > 0), ...scene.strays]) });
    showOrHide(this.node,
      this.list("calls", "Tool calls", ["Agent", "Tool", "Let by", "Refused"], scene.calls, this.callRow.bind(this),
        "An agent has used too many names to count each apart, so its later ones are “other tools”. Search the entries for them."),
      this.list("messages", "Messages", ["Edge", "Delivered", "Stopped"], this.edges, this.edgeRow.bind(this),
        "Too many absent edges were tried to count each apart, so the later ones are “other receivers”. Search the entries for them."));
  }
}
