// Shows the server's lines, which describe a hold or preview an act.
"use strict";

const LINE_LISTS = { met: "Evidence", missing: "Evidence", destination: "Destinations", exposure: "Exposure" };
const LINE_CLASSES = { note: "muted", warning: "notice", effect: "effect" };

// An agent's own words, field by field. Their direction is fixed, so that they read in the order sent.
function showAction({ text, fields = [{ text }] }) {
  const value = (field) => html("pre", { dir: "ltr" }, field.text);
  return html("div", { class: "action" }, fields[0].name === undefined ? value(fields[0])
    : html("dl", {}, fields.map((field) => [html("dt", {}, field.name), html("dd", {}, value(field))])));
}

function showLine(line) {
  const { kind, text, runId } = line;
  if (kind === "action") return showAction(line);
  if (kind === "met" || kind === "missing") return checkItem(kind === "met", text);
  if (kind === "destination") return html("li", {}, html("code", { class: "destination" }, text));
  if (kind === "exposure") return html("li", {}, runId ? html("a", { href: linkTo(runId) }, text) : text);
  return html("p", { class: LINE_CLASSES[kind] }, text);
}

// Neighbours that are items of one kind make a list. A line that `isNew` is marked.
function showLines(lines, isNew = () => false) {
  const nodes = [];
  lines.forEach((line, i) => {
    const [label, node] = [LINE_LISTS[line.kind], showLine(line)];
    if (isNew(line)) node.classList.add("changed");
    if (label && label !== LINE_LISTS[lines[i - 1]?.kind]) nodes.push(html("ul", { class: label === "Evidence" ? "plain checks" : "plain", "aria-label": label }));
    if (label) nodes.at(-1).append(node);
    else nodes.push(node);
  });
  return nodes;
}
