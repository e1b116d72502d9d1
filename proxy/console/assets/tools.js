// Who has called which tool.
"use strict";

const MOST_USES = 8;

// A tool that an agent has only now begun to call comes first.
function toolsPanel(view) {
  const uses = view.journal.toolUses(view.seq);
  const rows = uses.slice(-MOST_USES).reverse().map(({ id, agent, tool, ran, refused }) => {
    const name = view.journal.agents[agent];
    return html("tr", {},
      html("td", {}, html("button", { id: `use-${id}`, class: "link", "aria-label": `Pick ${name}`, onclick: () => view.select(name) }, name)),
      html("td", {}, html("code", {}, freeText(tool))), html("td", {}, figure(ran)), html("td", {}, refused > 0 ? badge(figure(refused), "bad") : "0"));
  });
  return rows.length > 0 && card("Tool calls", table(["Agent", "Tool", "Let by", "Refused"], rows),
    uses.length > MOST_USES && html("p", { class: "muted" }, `And ${figure(uses.length - MOST_USES)} that began earlier. Search the entries for them.`));
}

class ToolsPart {
  constructor(view) {
    this.view = view;
    this.node = html("div");
  }

  draw() {
    showOrHide(this.node, toolsPanel(this.view));
  }
}
