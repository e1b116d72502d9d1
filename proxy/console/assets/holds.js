// The holds that wait for a person.
"use strict";

const MOST_HOLDS = 20;

function holdsPanel(view, holds) {
  return holds.length > 0 && card(`Waiting for you (${holds.length})`, holds.filter((hold) => hold.lines).map((hold) => [
    showLines(hold.lines),
    html("div", { class: "row" }, [true, false].map((approve) =>
      actionButton(view, `hold-${hold.id}-${approve}`, approve ? "Approve" : "Reject", "", () => resolveHold(view, hold, approve)))),
  ]));
}

class HoldsPart {
  constructor(view) {
    this.view = view;
    this.node = html("div");
  }

  // Each of the first holds is described once. One that is answered meanwhile stays undescribed.
  async refresh() {
    const { holds } = this.view.mayAct ? await this.view.get("/holds") : { holds: [] };
    await Promise.all(holds.slice(0, MOST_HOLDS).map(async (hold) => {
      hold.lines = this.holds?.find(({ id }) => id === hold.id)?.lines ?? (await this.view.get(`/holds/${hold.id}`).catch(() => ({}))).lines;
    }));
    this.holds = holds;
  }

  draw() {
    showOrHide(this.node, holdsPanel(this.view, this.holds));
  }
}
