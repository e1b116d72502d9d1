// The bar at the top: which run this is, whether what is shown is current, and the acts on the whole run.
"use strict";

// The band that says how old the page is, and why. `heardAt` is in milliseconds.
function showStale(stale, heardAt, trouble) {
  showOrHide(document.getElementById("stale"), stale && [
    html("strong", {}, `What you see is from ${momentOf(new Date(heardAt).toISOString())}`),
    html("span", { "aria-hidden": "true" }, `, ${duration((Date.now() - heardAt) / 1000)} ago`),
    `. ${trouble.replace(/^./, (first) => first.toUpperCase()).replace(/\.?$/, ".")} The console keeps trying.`,
  ]);
}

class BarPart {
  constructor(view) {
    this.view = view;
    this.seal = html("span");
  }

  status() {
    const { stale, live, state } = this.view;
    if (stale) return badge("Not current", "bad");
    return [state.sealed ? badge("Sealed", "plain") : live && badge("● Live"), !live && badge("The past", "past")];
  }

  draw() {
    const { view } = this;
    const { runId, alias, sealed, predecessor, successor } = view.state;
    const { heardAt, trouble } = view.watch;
    const tools = document.getElementById("tools");
    document.title = `${view.stale ? "Not current · " : view.parts.attention.count > 0 ? "(!) " : ""}${runId} · Cordon`;
    show(document.getElementById("title"), html("h1", {}, runId), alias && html("span", { class: "muted" }, alias), this.status(),
      predecessor && html("a", { href: linkTo(predecessor.runId) }, "Previous run"),
      successor && html("a", { href: linkTo(successor) }, "The team goes on in the next run"));
    if (!tools.hasChildNodes()) tools.append(view.parts.download.node, this.seal);
    showOrHide(this.seal, view.mayAct && !sealed && actionButton(view, "seal", "Seal…", "", () => sealRun(view)));
    showStale(view.stale, heardAt, trouble);
  }
}
