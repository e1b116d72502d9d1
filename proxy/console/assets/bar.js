// The bar at the top: which run this is, and what can be done to the whole of it.
"use strict";

class BarPart {
  constructor(view) {
    this.view = view;
    this.seal = html("span");
    document.getElementById("tools").replaceChildren(view.parts.download.node, this.seal);
  }

  draw() {
    const { view } = this;
    const { runId, alias, sealed, enforcement, outages, claimsWithdrawn, predecessor, successor } = view.state;
    document.title = `${runId} · Cordon`;
    show(document.getElementById("title"), html("h1", {}, runId), alias && html("span", { class: "muted" }, alias),
      sealed ? badge("Sealed", "plain") : view.connected ? badge("● Live", "good") : badge("Connecting…", "warn"),
      predecessor && html("a", { href: `#run=${predecessor.runId}` }, "Previous run"),
      successor && html("a", { href: `#run=${successor}` }, "The team goes on in the next run"),
      enforcement === "advisory" && badge("Advisory", "warn"),
      claimsWithdrawn.length > 0 && badge(`${counted(claimsWithdrawn.length, "claim")} withdrawn`, "bad"),
      outages.map((outage) => badge(`The ${outage.source} has ${outage.failurePosture.replace("fail_", "failed ")}`, "bad")));
    showOrHide(this.seal, view.mayAct && !sealed && actionButton(view, "seal", "Seal…", "", () => sealRun(view)));
  }
}
