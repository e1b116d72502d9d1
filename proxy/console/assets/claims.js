// The claims that the run makes, and those that it has withdrawn.
"use strict";

const CLAIMS = {
  channelsClosed: "Cut edges carry nothing",
  restorationGated: "Agents return only on evidence",
  defendedThroughout: "The defence never failed open",
  detectorDriven: "A detector drove the decisions",
  responseBoundSeconds: "People act on alerts in time",
  retrievalAttested: "Documents come from the snapshot",
  authorityChainChecked: "Each tool call has a grant",
};

function claimsPanel({ state }) {
  const name = (claim) => html("span", { title: claim }, CLAIMS[claim]);
  const made = Object.entries(state.claims).filter(([, value]) => value !== false);
  const items = [
    ...made.map(([claim, value]) => checkItem(true, name(claim), value !== true && ` (${value} s)`)),
    ...state.claimsWithdrawn.map(({ claim, seq, why }) =>
      checkItem(false, html("s", {}, name(claim)), html("div", { class: "muted" }, `Withdrawn at entry ${seq}: ${why}.`))),
  ];
  return card("Claims", items.length > 0 ? html("ul", { class: "plain checks" }, items) : html("p", { class: "muted" }, "This run makes none."));
}

class ClaimsPart {
  constructor(view) {
    this.view = view;
    this.node = html("div");
  }

  draw() {
    showOrHide(this.node, claimsPanel(this.view));
  }
}
