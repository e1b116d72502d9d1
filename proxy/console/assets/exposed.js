// The agents that are exposed to untrusted data.
"use strict";

const exposureOf = (view, step) => [html("strong", {}, step.agent), " by ", html("code", {}, freeText(step.via)), placeOf(view, step)];

function exposedPanel(view) {
  const { exposed = [] } = view.state;
  return exposed.length > 0 && card("Exposed to untrusted data",
    html("ul", { class: "plain" }, exposed.slice(0, MOST_PATHS).map((step) => html("li", {}, exposureOf(view, step)))),
    exposed.length > MOST_PATHS && html("p", { class: "muted" }, `And ${figure(exposed.length - MOST_PATHS)} more.`));
}

class ExposedPart {
  constructor(view) {
    this.view = view;
    this.node = html("div");
  }

  draw() {
    showOrHide(this.node, exposedPanel(this.view));
  }
}
