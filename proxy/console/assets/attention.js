// What needs a person now, in one strip above all else. Each item leads to where it is dealt with.
"use strict";

const MOST_NAMED = 4;

class AttentionPart {
  constructor(view) {
    Object.assign(this, { view, count: 0, body: html("div") });
    this.node = html("section", { class: "attention", "aria-label": "Attention" }, this.body);
  }

  link(id, text, onclick) {
    return linkButton(`attention-${id}`, text, onclick);
  }

  // The first few agents by name. `more` leads to all of them.
  named(id, names, more) {
    const { view } = this;
    const shown = names.length > MOST_NAMED ? names.slice(0, MOST_NAMED - 1) : names;
    const rest = names.length - shown.length;
    return names.length > 0 && [": ",
      shown.map((name, i) => [i > 0 && ", ", agentButton(view, id, name)]),
      rest > 0 && [" and ", this.link(`${id}-more`, `${figure(rest)} more`, () => view.reveal(more))]];
  }

  // Each is [tone, ...content], the most pressing first. A plain one is worth knowing, and no alarm.
  items() {
    const { view } = this;
    const { summary, outages, isolated, pinned, suspended = [], exposed = [], revoked, claimsWithdrawn, throttled, enforcement } = view.state;
    const lately = (concern, tone) => (summary.attention.includes(concern) ? tone : "plain");
    const lastAt = (at) => at && `, the last at ${dateOf(at) === dateOf(new Date().toISOString()) ? `${clockOf(at)} UTC` : momentOf(at)}`;
    // An agent that was never given an edge to speak on is no news, and the summary leaves it out.
    const cutOff = summary.isolated === isolated.length ? isolated : isolated.filter((name) => pinned.includes(name));
    const waiting = `${counted(summary.holds, "hold waits", "holds wait")} for a person`;
    const slowed = Object.keys(throttled);
    return [
      ...outages.map(({ source, failurePosture, seq }) => ["bad", `The ${source} has ${failurePosture.replace("fail_", "failed ")} `,
        this.link(`${source}-${seq}`, `after entry ${seq}`, () => view.moveTo(seq))]),
      summary.holds > 0 && ["bad", view.mayAct ? this.link("holds", waiting, () => view.reveal("holds")) : waiting],
      summary.isolated > 0 && ["bad", `Isolated (${figure(summary.isolated)})`, this.named("isolated", cutOff, "agent")],
      summary.suspended > 0 && ["bad", `Suspended (${figure(summary.suspended)})`, this.named("suspended", suspended, "trust")],
      summary.breaches > 0 && [lately("breaches", "bad"), `${counted(summary.breaches, "message")} delivered over no edge`, lastAt(summary.lastBreachAt)],
      summary.refusals > 0 && [lately("refusals", "bad"),
        this.link("refusals", counted(summary.refusals, "call or message stopped", "calls and messages stopped"), () => view.parts.entries.find({ kind: "stopped" })), lastAt(summary.lastRefusalAt)],
      exposed.length > 0 && ["warn", `Exposed (${figure(exposed.length)})`, this.named("exposed", exposed.map(({ agent }) => agent), "exposed")],
      claimsWithdrawn.length > 0 && ["warn", this.link("claims", `${counted(claimsWithdrawn.length, "claim")} withdrawn`, () => view.reveal("claims"))],
      slowed.length > 0 && ["plain", `${counted(slowed.reduce((sum, name) => sum + throttled[name], 0), "more attempt")} stopped without an entry`, this.named("throttled", slowed, "agent")],
      revoked.length > 0 && ["plain", `Without a token (${figure(revoked.length)})`, this.named("revoked", revoked, "agent")],
      enforcement === "advisory" && ["plain", "Advisory: a cut edge stops nothing"],
    ].filter(Boolean);
  }

  draw() {
    const { stale, state } = this.view;
    const items = this.items();
    const pressing = items.filter(([tone]) => tone !== "plain");
    this.count = state.sealed ? 0 : pressing.length;
    let [tone, heading] = ["plain", "Nothing urgent"];
    if (stale) heading = "When last heard";
    else if (state.sealed) heading = state.successor ? "At the rollover" : "At the seal";
    else if (pressing.length > 0) [tone, heading] = [pressing.some(([each]) => each === "bad") ? "bad" : "warn", "Needs attention now"];
    else if (items.length === 0) [tone, heading] = ["good", "Nothing needs attention"];
    this.node.className = `attention ${tone}`;
    show(this.body, html("h2", {}, heading), items.length > 0
      ? html("ul", {}, items.map(([each, ...content]) => html("li", { class: each }, content)))
      : html("p", { class: "muted" }, state.successor ? "What was held, isolated or exposed has passed to the next run."
        : "No hold, outage, isolation, known exposure or stopped call."));
  }
}
