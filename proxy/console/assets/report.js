// Draws the report's graph. The rest of that page needs no script.
"use strict";

for (const holder of document.querySelectorAll("[data-scene]")) {
  const canvas = svg("svg", { class: "graph", role: "img", "aria-label": "The communication graph" });
  drawGraph(canvas, JSON.parse(holder.dataset.scene));
  holder.append(canvas, graphLegend());
  holder.hidden = false;
}
