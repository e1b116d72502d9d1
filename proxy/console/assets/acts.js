// What has been done to the run, newest first, with who did it and why.
"use strict";

class ActsPart {
  // `next` is where earlier acts begin, or null. `last` is the id up to which the list is current.
  constructor(view) {
    Object.assign(this, { view, acts: [], next: null, last: null, node: html("div") });
  }

  async refresh() {
    const { last: after } = this;
    const { acts, next, last } = await this.view.get(after === null ? "/acts" : `/acts?after=${after}`);
    if (this.last !== after) return; // Another refresh has overtaken this one.
    // With more than a page of new ones the list starts afresh, so that it has no gap.
    if (after === null || next !== null) Object.assign(this, { acts, next });
    else if (acts.length > 0) this.acts = [...acts, ...this.acts];
    this.last = last;
  }

  async readEarlier() {
    const { next: before } = this;
    const { acts, next } = await this.view.get(`/acts?before=${before}&limit=100`);
    if (this.next === before) Object.assign(this, { acts: [...this.acts, ...acts], next });
    this.draw();
  }

  row({ id, sentence, at, seq, hasEntry, role, authority, verified, subject, reason, fromEntries }) {
    const token = role && `the ${role}’s token`;
    return html("li", {},
      html("strong", {}, sentence),
      reason !== null && html("blockquote", { dir: "auto" }, visibleText(reason)),
      html("p", { class: "muted" },
        authority !== null ? [html("bdi", {}, visibleText(authority)), verified ? [", verified as the subject ", html("bdi", {}, visibleText(subject))] : token && `, with ${token}`].flat() : `No name given${token ? `, with ${token}` : ""}`,
        " · ", html("time", { datetime: at }, momentOf(at)), " · ",
        linkButton(`act-${id}`, `${hasEntry ? "" : "after "}entry\u00a0${seq}`, () => this.view.moveTo(seq)),
        fromEntries && " · as far as the journal tells"));
  }

  draw() {
    const { view, acts, next } = this;
    if (this.drawn === acts) return;
    this.drawn = acts;
    showOrHide(this.node, (acts.length > 0 || next !== null) && card("Acts",
      acts.length > 0 ? html("ul", { class: "acts", tabindex: 0, "aria-label": "Acts, newest first" }, acts.map((act) => this.row(act)))
        : html("p", { class: "muted" }, `None since entry ${figure(next)}.`),
      next !== null && html("div", {}, actionButton(view, "earlier-acts", "Earlier acts", "", () => this.readEarlier()))));
  }
}
