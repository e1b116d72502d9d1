// Going back from the picked agent: where its exposure began, and who could have reached it.
"use strict";

// How the first step of a path came about. Only a step that lost its past has a sender there.
function beginningOf({ agent, via, earlierStepsLost }) {
  const who = html("strong", {}, agent);
  if (earlierStepsLost) return [who, ` heard from ${via}`];
  return via === "retrieval" ? [who, " retrieved a document"] : [who, " called ", html("code", {}, freeText(via))];
}

// The path of an exposure, each step with its entry, and the step that follows it forward.
function exposurePath(view, owner, path) {
  const [first] = path;
  const stepOf = (step, i) => [
    i > 0 && step.via !== path[i - 1].agent && html("li", { class: "muted gap" }, `Cordon did not keep the steps from ${path[i - 1].agent} to ${step.via}.`),
    html("li", {}, i === 0 ? beginningOf(step) : [html("strong", {}, step.agent), ` ${view.roleOf(step.via) === "store" ? "read" : "got it from"} ${step.via}`],
      " at ", entryLink(view, `${owner}-${i}`, step)),
  ];
  return [
    first.earlierStepsLost && warning(`It began earlier. ${first.via} was restarted while this message waited, so go back from ${first.via} before its restart.`),
    html("ol", { class: "steps", "aria-label": "Exposure" }, path.map(stepOf)),
    html("p", {}, forwardLink(view, owner, first, "Trace forward from the beginning")),
  ];
}

// A hold may outlast the exposure that caused it, and the run in which that began.
function holdBackLink(view, { id, agent, subject }) {
  const step = subject.path?.at(-1);
  const isOver = step && !view.state.exposed?.some((each) => stepKey(each) === stepKey(step));
  if (isOver && step.runId !== view.state.runId) return html("a", { href: linkTo(step.runId, { agent, back: step.seq }) }, "Trace back");
  const seq = isOver ? step.seq : null;
  return view.state.agents.includes(agent) && linkButton(`hold-${id}-back-${seq}`, "Trace back", () => view.parts.trace.back(agent, seq));
}

// It is as of the end of the run, or of the entry at which the person asked. Looking at the entries
// of a path moves the view, and must not take the path away.
class Origin {
  constructor(view) {
    const back = view.place.get("back");
    Object.assign(this, { view, agent: view.selected, node: html("div", { class: "stack" }), past: new Question(view), tracer: new Tracer(view), entries: null });
    this.seq = /^\d+$/.test(back) && Number(back) < view.last ? Number(back) : null;
  }

  // A null `seq` is the end of the run. Without an exposure to show, it lists the contacts at once.
  goBack(agent, seq) {
    const { view } = this;
    Object.assign(this, { agent, seq: seq !== null && seq < view.last ? seq : null, entries: null });
    if (!view.parts.exposed.applies) this.entries = (this.seq ?? view.last) + 1;
    view.select(agent);
  }

  exposure() {
    const { view, agent, seq } = this;
    const question = seq === null ? view.parts.exposed.question : this.past;
    if (!view.parts.exposed.applies) return html("p", { class: "muted" }, "This run has no flow rule, so Cordon does not know who read untrusted data.");
    if (question.problem) return html("p", { class: "notice bad" }, `Its exposure cannot be read: ${question.problem}`);
    if (!question.current || !question.answer) return html("p", { class: "muted" }, "Looking…");
    const { exposures, unfollowed } = question.answer;
    const found = exposures.find((each) => each.agent === agent);
    if (found) return [exposurePath(view, "origin", found.path), html("p", { class: "muted" },
      "This is the first untrusted data to get to it. More may have come since.", found.ended && " A later restart cleared it.")];
    if (unfollowed) return warning(`Whether it was exposed is not known: that was kept with ${unfollowed.runId}, which is deleted.`);
    return html("p", { class: "muted" }, `Cordon knows of no exposure of ${agent} ${seq !== null ? "at that entry" : view.state.sealed ? "at the end of this run" : "now"}.`);
  }

  contacts() {
    const { view, agent, seq, tracer } = this;
    const ask = (text) => linkButton("contacts", text, () => {
      this.entries = (this.seq ?? view.last) + 1;
      view.draw();
    });
    if (this.entries === null) return html("p", {}, ask("Who could have reached it?"));
    if (!tracer.answer) return tracer.status("contacts-again");
    const { reachedBy, entries, runs, unfollowed, blindSpots } = tracer.answer;
    const isHere = ({ runId }) => runId === view.state.runId;
    return [
      html("p", {}, html("strong", {}, `${reachedBy.length > 0 ? figure(reachedBy.length) : "No one"} could have reached ${agent} by entry\u00a0${entries - 1}`),
        runs.length > 1 && `, here or in ${counted(runs.length - 1, "earlier run")}`, ".",
        reachedBy.length > 0 && " That is contact, and no sign of who is at fault. Pick one to see its path."),
      seq === null && view.last >= entries && warning(`The run has gone on since, by ${counted(view.last - entries + 1, "entry", "entries")}. `, ask("Trace again")),
      unfollowed && warning(`The earlier run ${unfollowed.runId} is ${unfollowed.why}, so there may be others.`),
      html("div", { class: "stack contacts" }, foldedList(view, "Could have reached it", reachedBy, (each) =>
        [forwardLink(view, "contact", { ...each, seq: 0 }, each.agent), !isHere(each) && html("span", { class: "muted" }, ` in ${each.runId}`)])),
      blindSpotsOf(view, "Blind spots going back", blindSpots, "warn", ". Others may have reached it through that."),
    ];
  }

  draw() {
    const { view } = this;
    if (view.selected !== this.agent) Object.assign(this, { agent: view.selected, seq: view.live ? null : view.seq, entries: null });
    const { agent, seq, entries } = this;
    view.remember("back", agent === null ? null : seq);
    this.past.ask(agent !== null && seq !== null && view.parts.exposed.applies ? `/exposures?seq=${seq}` : null);
    this.tracer.ask(entries === null ? null : `/trace/back?${new URLSearchParams({ subject: agent, entries })}`);
    show(this.node, agent !== null && [
      html("div", { class: "row apart" }, html("h3", {}, seq === null ? "Going back" : `Going back from entry\u00a0${seq}`),
        seq !== null && linkButton("origin-latest", "Show the latest", () => this.goBack(view.selected, null))),
      this.exposure(), this.contacts()]);
  }
}
