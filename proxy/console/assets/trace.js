// The picked agent's blast radius, as the server traces it.
"use strict";

// A trace costs the server a pass over the journal, so only one is asked for at a time. The trace
// of a longer journal holds the paths of every shorter one, so the slider does not wait for paths.
class Tracer {
  constructor(view) {
    this.view = view;
    this.question = {};
  }

  // The reach as of `seq`, or null until the server has answered. `counts` may be of another entry.
  // At the end of a run that was rolled over, it goes on through the successors.
  reach(subject, fromSeq, seq) {
    if (subject !== this.question.subject || fromSeq !== this.question.fromSeq) this.question = { subject, fromSeq };
    if (subject === null) return null;
    if (seq < fromSeq) return { subject, steps: [], counts: { deliveries: 0, toolCalls: 0, entries: fromSeq + 1 } };
    const { steps, covered = 0, counts } = this.question;
    if (!this.isCurrent(this.question, seq)) this.ask(this.question, seq < covered ? seq + 1 : this.view.journal.entries.length);
    return steps ? { subject, steps: steps.filter((step) => step.seq <= seq), counts } : null;
  }

  goesOn(entries) {
    return Boolean(this.view.state.successor) && entries === this.view.state.entries;
  }

  isCurrent({ counts }, seq) {
    return counts?.entries === seq + 1 && counts.onward === this.goesOn(seq + 1);
  }

  async ask(question, entries) {
    if (this.asking) return;
    this.asking = true;
    const { journal, path, signal } = this.view;
    const start = performance.now();
    try {
      const onward = this.goesOn(entries);
      const query = new URLSearchParams({ subject: journal.agents[question.subject], fromSeq: question.fromSeq, ...(!onward && { entries }) });
      const { reached, ...counts } = await api.get(`${path}/trace?${query}`, signal);
      const isHere = (each) => each.path.at(-1).runId === this.view.state.runId;
      Object.assign(question, { counts: { ...counts, onward, later: reached.filter((each) => !isHere(each)) }, problem: null });
      if (entries > (question.covered ?? 0)) Object.assign(question, { covered: entries, steps: this.stepsOf(reached.filter(isHere)) });
      this.view.draw();
      // A journal that keeps growing must not keep one of the server's workers busy.
      if (this.view.live && entries < journal.entries.length) await pause(2 * (performance.now() - start));
    } catch (error) {
      question.problem = error.message;
      if (!(error instanceof Problem || signal.aborted)) reportError(error);
      this.view.draw();
      await pause(POLL_MS);
    }
    this.asking = false;
    if (question !== this.question || !this.isCurrent(question, this.view.seq)) this.view.draw();
  }

  // The last hop to each agent, in the order in which they were reached.
  stepsOf(reached) {
    const { index } = this.view.journal;
    return reached.map(({ hops, path }) => {
      const { sender, receiver, seq } = path.at(-1);
      return { from: index.get(sender), to: index.get(receiver), seq, hops };
    }).sort((a, b) => a.seq - b.seq);
  }
}

const MOST_PATHS = 200;
const MOST_BLIND_SPOTS = 8;

// Where a step of a path was journaled. Another run is named, with a link.
const placeOf = (view, { runId, seq }) => html("span", { class: "muted" }, ` at\u00a0entry\u00a0${seq}`,
  runId !== view.state.runId && [" of ", html("a", { href: `#run=${runId}` }, shorten(runId, 24))]);

function pathsOf(reach, agents) {
  const stepTo = new Map(reach.steps.map((step) => [step.to, step]));
  return reach.steps.slice(0, MOST_PATHS).map((last) => {
    const path = [];
    for (let step = last; step; step = stepTo.get(step.from)) path.unshift(agents[step.from]);
    if (path.length > 6) path.splice(1, path.length - 5, "…");
    return html("li", {}, `${path.join(" → ")} → `, html("strong", {}, agents[last.to]), html("span", { class: "muted" }, ` at\u00a0entry\u00a0${last.seq}`));
  });
}

function laterPaths(view, later) {
  return later.slice(0, MOST_PATHS).map(({ agent, hops, path }) => {
    const shown = path.slice(-5);
    return html("li", {}, `${hops > shown.length ? "… " : ""}${shown.map((hop) => hop.sender).join(" → ")} → `, html("strong", {}, agent), placeOf(view, path.at(-1)));
  });
}

function blindSpotsOf({ blindSpots = [], otherBlindSpots = [] }) {
  const list = (spots, tone, verdict) => [
    spots.slice(0, MOST_BLIND_SPOTS).map(({ server, agents, unpostedResults }) => html("li", {}, badge("Blind spot", tone), " The tool server ", html("code", {}, server),
      ` ${unpostedResults ? "gave a result that was not posted" : "is not shared"}, and was used by ${listed(agents)}${verdict}`)),
    spots.length > MOST_BLIND_SPOTS && html("li", { class: "muted" }, `And ${figure(spots.length - MOST_BLIND_SPOTS)} more.`),
  ];
  return blindSpots.length + otherBlindSpots.length > 0 && html("ul", { class: "plain", "aria-label": "Blind spots" },
    list(blindSpots, "warn", ". The reach may be wider."), list(otherBlindSpots, "plain", ", who are outside this reach."));
}

function blastRadius(view, reach) {
  const { deliveries, toolCalls, entries, later = [], runs = [], unfollowed } = reach.counts;
  const beyond = runs.length > 1 ? ` and in ${counted(runs.length - 1, "later run")}` : "";
  return [
    html("h3", {}, `Blast radius: ${reach.steps.length} of ${counted(view.journal.agents.length - 1, "other agent")}`,
      beyond && `, and ${figure(later.length)} more after the rollover`),
    html("p", { class: "muted" }, `${counted(deliveries, "delivery", "deliveries")} and ${counted(toolCalls, "tool call")}, in\u00a0entries\u00a0${view.fromSeq}\u00a0to\u00a0${entries - 1}${beyond}.`),
    blindSpotsOf(reach.counts),
    unfollowed && html("p", { class: "notice" }, unfollowed.why === "not_asked"
      ? "This run was rolled over. Go to its last entry to trace on through the later runs."
      : `The team went on in ${unfollowed.runId}, which is ${unfollowed.why}. The reach may be wider.`),
    reach.steps.length + later.length > 0 && html("ul", { class: "plain", "aria-label": "Paths" }, pathsOf(reach, view.journal.agents), laterPaths(view, later)),
    Math.max(reach.steps.length, later.length) > MOST_PATHS && html("p", { class: "muted" }, "cordon-verify --reach lists the rest."),
  ];
}

// The graph draws `reach`.
class TracePart {
  constructor(view) {
    Object.assign(this, { view, tracer: new Tracer(view), body: html("div", { class: "stack" }) });
    this.from = html("input", { id: "from", type: "number", min: 0, max: 1e7, oninput: () => {
      view.fromSeq = Math.max(0, Math.min(view.last, Math.trunc(this.from.valueAsNumber || 0)));
      view.draw();
    } });
    this.node = html("div", { class: "stack" }, html("div", { class: "row" }, html("label", { for: "from" }, "from entry"), this.from), this.body);
  }

  draw() {
    const { view, tracer } = this;
    if (document.activeElement !== this.from) this.from.value = view.fromSeq;
    this.reach = tracer.reach(view.journal.index.get(view.selected) ?? null, view.fromSeq, view.seq);
    show(this.body, view.selected !== null && (this.reach ? blastRadius(view, this.reach) : html("p", { class: "muted" }, "Tracing…")),
      tracer.question.problem && html("p", { class: "muted" }, `The trace is not current: ${tracer.question.problem}`));
  }
}
