// The holds that wait for a person. However many there are, they take the same room.
"use strict";

const HOLDS_AT_ONCE = 50;
const FEW_HOLDS = 4;

function lapseOf({ lapsesAt }) {
  return lapsesAt === null ? "never lapses" : html("span", { title: momentOf(lapsesAt) }, `lapses at ${clockOf(lapsesAt)} UTC`);
}

// Many clients write each letter outside ASCII as an escape. Those of anything invisible must stay.
const withLetters = (json) => json.replace(/\\u([\da-f]{4})/gi, (escape, code) => {
  const character = String.fromCharCode(parseInt(code, 16));
  return /(?!\p{Default_Ignorable_Code_Point})\p{Letter}/u.test(character) ? character : escape;
});

// Enough to tell a hold from the others. Its dialog shows all of it.
function holdInBrief({ title, excerpt, subject: { destinations = [] } }) {
  return [
    html("strong", {}, title),
    destinations.length > 0 && html("p", {}, "In doubt: ", html("code", { class: "destination" }, listed(destinations, 3))),
    excerpt && html("code", { class: "excerpt", dir: "ltr" }, withLetters(excerpt)),
  ];
}

class HoldsPart {
  constructor(view) {
    Object.assign(this, { view, holds: [], room: HOLDS_AT_ONCE, only: new Question(view) });
    this.heading = html("h2");
    this.filter = html("input", { type: "search", "aria-label": "Filter the holds", placeholder: "Agent, tool, destination or number", oninput: () => this.draw() });
    this.list = html("ul", { class: "holds", tabindex: 0, "aria-label": "Holds" });
    this.foot = html("div", { class: "row apart" });
    this.node = html("section", { class: "card stack waiting" }, this.heading, this.filter, this.list, this.foot);
  }

  async refresh() {
    if (!this.view.mayAct) return;
    const { holds } = await this.view.get("/holds");
    if (holds[0]?.excerpt !== this.holds[0]?.excerpt) this.only.again();
    this.holds = holds;
  }

  matching() {
    const words = this.filter.hidden ? [] : this.filter.value.toLowerCase().split(/\s+/);
    return this.holds.filter(({ id, title, excerpt, subject }) => {
      const text = `${id} ${title} ${withLetters(excerpt ?? "")} ${subject.destinations?.join(" ") ?? ""}`.toLowerCase();
      return words.every((word) => text.includes(word));
    });
  }

  row(hold, lines) {
    const { view } = this;
    return html("li", { class: "stack" },
      lines ? showLines(lines) : holdInBrief(hold),
      html("div", { class: "row" },
        [true, false].map((approve) => actionButton(view, `hold-${hold.id}-${approve}`, approve ? "Approve" : "Reject", "", () => resolveHold(view, hold, approve))),
        holdBackLink(view, hold), html("small", { class: "muted" }, `Hold ${hold.id}`, !lines && [", ", lapseOf(hold)])));
  }

  showMore() {
    this.room += HOLDS_AT_ONCE;
    this.draw();
  }

  // A hold that waits alone is described in full.
  draw() {
    const { holds, only } = this;
    const described = only.ask(holds.length === 1 ? `/holds/${holds[0].id}` : null);
    const shown = [holds, described, this.filter.value, this.room];
    if (this.shown?.every((each, i) => each === shown[i])) return;
    this.shown = shown;
    this.node.hidden = holds.length === 0;
    this.node.ariaLabel = this.heading.textContent = `Waiting for you (${figure(holds.length)})`;
    this.filter.hidden = holds.length <= FEW_HOLDS;
    const found = this.matching();
    const count = Math.min(found.length, this.room);
    show(this.list, found.slice(0, count).map((hold) => this.row(hold, described?.id === hold.id && described.lines)));
    showOrHide(this.foot, holds.length > FEW_HOLDS && html("span", { class: "muted" },
      count === holds.length ? `All ${count} are listed` : `${figure(count)} of ${figure(found.length)}${found.length < holds.length ? " that match" : ""} are listed`, ", oldest first."),
    count < found.length && html("button", { id: "more-holds", onclick: () => this.showMore() }, "List more"));
  }
}
