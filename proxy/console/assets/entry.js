// The card of the entry that is shown.
"use strict";

// The list cuts a long sentence short, and this gives it whole.
function entryPanel(view) {
  const entry = view.journal.entries[view.seq];
  const actor = entry.sender ?? entry.agent;
  return card(`Entry ${entry.seq}`, html("p", { class: "sentence" }, entry.sentence),
    actor !== undefined && !view.live && !view.parts.time.playing && html("div", {},
      actionButton(view, `trace-${entry.seq}`, `Trace ${shorten(actor, 24)} from here`, "", () => view.traceFrom(actor, entry.seq))));
}

class EntryPart {
  constructor(view) {
    this.view = view;
    this.node = html("div");
  }

  draw() {
    showOrHide(this.node, entryPanel(this.view));
  }
}
