// The picked agent's blast radius, as the server traces it. origin.js has the way back.
"use strict";

const FOLDED_HOPS = 5;

// The last hop to each one reached, in the order in which that happened.
function hopsOf({ reached, runs }) {
  const order = new Map(runs.map(({ runId }, i) => [runId, i]));
  return reached.map(({ hops, path }) => ({ ...path.at(-1), hops })).sort((a, b) => order.get(a.runId) - order.get(b.runId) || a.seq - b.seq);
}

// One trace covers the run to its end and the runs after it, and holds the paths as of every
// earlier entry. So moving in time asks nothing. The graph draws `reach`, which knows agents by index.
class TracePart {
  constructor(view) {
    Object.assign(this, { view, tracer: new Tracer(view), origin: new Origin(view), unfolded: new Set(), reach: null, body: html("div", { class: "stack" }) });
    this.index = new Map(view.state.agents.map((name, i) => [name, i]));
    this.from = html("input", { id: "from", type: "number", min: 0, oninput: () => {
      view.fromSeq = Math.max(0, Math.min(view.last, Math.trunc(this.from.valueAsNumber || 0)));
      view.draw();
    } });
    this.forward = html("div", { class: "stack" },
      html("div", { class: "row apart" }, html("h3", {}, "Going forward"), html("div", { class: "row" }, html("label", { for: "from" }, "from entry"), this.from)), this.body);
    this.node = html("div", { class: "stack trace" }, this.origin.node, this.forward);
  }

  // Picks the agent, and shows where its trouble came from as of the entry `seq`, or null for the last.
  back(agent, seq) {
    this.origin.goBack(agent, seq);
  }

  unfold(label) {
    this.unfolded.add(label);
    this.view.draw();
  }

  // The server cuts a long path short, but each of its senders has a last hop of its own.
  pathTo(last) {
    const label = `path-${last.receiver}`;
    const names = [];
    const short = (name) => shorten(name, 24, this.view.state.agents);
    const whole = this.unfolded.has(label) || last.hops <= FOLDED_HOPS + 1;
    for (let hop = last; hop && (whole || names.length < FOLDED_HOPS - 1); hop = this.hopTo.get(hop.sender)) names.unshift(short(hop.sender));
    return [
      !whole && [`${short(this.view.selected)} → `, linkButton(`unfold-${label}`, `${figure(last.hops - FOLDED_HOPS)} more`, () => this.unfold(label)), " → "],
      `${names.join(" → ")} → `, html("strong", {}, last.receiver), " at ", entryLink(this.view, label, last),
    ];
  }

  // Each reason why the count may not be the whole truth. Blind spots have a list of their own.
  warnings({ entries, runs, unfollowed }) {
    const { view, tracer } = this;
    const { predecessor, successor, sealed, waitingMessages } = view.state;
    const end = runs.at(-1);
    const outdated = (text) => warning(`${text} `, tracer.againButton("trace-again"));
    return [
      view.seq < entries - 1 && !view.live && warning(`This counts only up to entry\u00a0${view.seq}, which is in the past.`),
      view.last >= entries ? outdated(`Traced up to entry\u00a0${entries - 1}. The run has gone on since, by ${counted(view.last - entries + 1, "entry", "entries")}.`)
        : successor && runs.length === 1 && !unfollowed ? outdated("The run has been rolled over since this trace.")
          : runs.length > 1 && !end.sealed ? outdated(`The team is still at work in ${end.runId}, which was traced up to entry\u00a0${end.entries - 1}.`)
            : view.stale && !end.sealed && warning("The server is not answering, so this may be out of date."),
      view.live && !sealed && waitingMessages > 0 && warning(`${counted(waitingMessages, "message waits", "messages wait")} in the team’s inboxes. A message counts once it is collected, so the reach may grow.`),
      unfollowed && warning(`The team went on in ${unfollowed.runId}, which is ${unfollowed.why}. The reach may be wider.`),
      predecessor && view.fromSeq === 0 && warning("Whom it reached before this run is not counted. Trace it in ", runLink(predecessor.runId, { agent: view.selected }), " for that."),
    ];
  }

  blastRadius(answer, shown) {
    const { view } = this;
    const { deliveries, toolCalls, entries, runs } = answer;
    const isPast = !view.live && view.seq < entries - 1;
    const after = this.hops.filter((hop) => hop.runId !== view.state.runId).length;
    const others = counted(view.state.agents.length - 1, view.state.principal ? "other member" : "other agent");
    return [
      html("p", {}, html("strong", {}, `Blast radius: ${figure(shown.length)} of ${others}`, runs.length > 1 && `, and ${figure(after)} more after the rollover`)),
      this.warnings(answer),
      blindSpotsOf(view, "Blind spots", answer.blindSpots, "warn", ". The reach may be wider."),
      foldedList(view, "Paths", shown, (hop) => this.pathTo(hop)),
      shown.length < this.hops.length && html("p", { class: "muted" }, isPast ? "Reached later:" : "Reached after the rollover:"),
      foldedList(view, "Later paths", this.hops.slice(shown.length), (hop) => this.pathTo(hop)),
      html("p", { class: "muted" }, `${counted(deliveries, "delivery", "deliveries")} and ${counted(toolCalls, "tool call")}, in\u00a0entries\u00a0${answer.fromSeq}\u00a0to\u00a0${entries - 1}`,
        runs.length > 1 && ` and in ${counted(runs.length - 1, "later run")}`, "."),
      blindSpotsOf(view, "Other blind spots", answer.otherBlindSpots, "plain", ", who are outside this reach.", 2),
    ];
  }

  draw() {
    const { view, tracer, index } = this;
    const subject = view.selected;
    if (subject !== this.subject) this.unfolded.clear();
    const answer = tracer.ask(subject === null ? null : `/trace?${new URLSearchParams({ subject, fromSeq: view.fromSeq })}`);
    if (answer !== this.answer) {
      this.hops = answer ? hopsOf(answer) : [];
      this.hopTo = new Map(this.hops.map((hop) => [hop.receiver, hop]));
    }
    const shown = this.hops.filter((hop) => hop.runId === view.state.runId && (view.live || hop.seq <= view.seq));
    const steps = shown.map(({ sender, receiver, seq, hops }) => ({ from: index.get(sender), to: index.get(receiver), seq, hops }));
    Object.assign(this, { subject, answer, reach: answer && { subject: index.get(subject), steps } });
    if (document.activeElement !== this.from) this.from.value = view.fromSeq;
    this.node.hidden = subject === null;
    this.origin.draw();
    show(this.body, subject !== null && tracer.status("trace-retry"), answer && this.blastRadius(answer, shown));
  }
}
