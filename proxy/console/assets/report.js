// Draws the report's graph. The rest of that page needs no script.
"use strict";

for (const holder of document.querySelectorAll("[data-scene]")) {
  const canvas = svg("svg", { class: "graph", role: "img", "aria-label": "The communication graph" });
  const scene = JSON.parse(holder.dataset.scene);
  drawGraph(canvas, scene);
  fill(holder, {}, [canvas, graphLegend(scene), scene.agents.length > WHOLE_TEAM &&
    html("figcaption", { class: "muted" }, `Only ${canvas.querySelectorAll(".agent").length} of the ${figure(scene.agents.length)} are drawn, and long names are shortened. The next table has their whole names.`)]);
  holder.hidden = false;
}
