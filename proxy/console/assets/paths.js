// What the traces in both directions share: asking for one, and showing its entries and its limits.
"use strict";

const FOLDED_ITEMS = 12;
const SETTLE_MS = 150;

// A trace costs the server a pass over the journal. So unlike a Question it is asked for once, is
// given up when another is wanted, and is repeated only when the person says so.
class Tracer {
  constructor(view) {
    Object.assign(this, { view, wanted: null, answer: null, problem: null, busy: false });
  }

  // `subpath` is under the run's path, and null asks nothing. Gives the answer, or null.
  ask(subpath) {
    if (subpath !== this.wanted) {
      Object.assign(this, { wanted: subpath, answer: null });
      this.send();
    }
    return this.answer;
  }

  async send() {
    const { view, wanted } = this;
    this.leaving?.abort();
    const signal = AbortSignal.any([view.signal, (this.leaving = new AbortController()).signal]);
    Object.assign(this, { problem: null, busy: wanted !== null });
    if (wanted === null) return;
    await pause(SETTLE_MS);
    const outcome = await api.get(view.path + wanted, signal, QUESTION_PATIENCE_MS).then((answer) => ({ answer }), (error) => ({ problem: error.message }));
    if (signal.aborted) return;
    Object.assign(this, outcome, { busy: false });
    view.draw();
  }

  againButton(id) {
    return linkButton(id, this.busy ? "Tracing…" : "Trace again", () => {
      if (!this.busy) this.send();
      this.view.draw();
    });
  }

  // What stands in for an answer that has not come, or beside one that could not be renewed.
  status(id) {
    if (this.problem) return html("p", { class: "notice bad" }, `The trace failed: ${this.problem} `, this.againButton(id));
    return !this.answer && html("p", { class: "muted", role: "status" }, "Tracing…");
  }
}

const stepKey = ({ agent, runId, seq }) => `${runId} ${seq} ${agent}`;
const warning = (...text) => html("p", { class: "notice" }, text);
const runLink = (runId, place) => html("a", { href: linkTo(runId, place) }, runId);

// A list that says how much of it is folded away. `label` also tells it from the other lists.
function foldedList(view, label, items, itemOf, most = FOLDED_ITEMS) {
  const { unfolded } = view.parts.trace;
  const shown = unfolded.has(label) ? items : items.slice(0, most);
  return items.length > 0 && [
    html("ul", { class: "plain", "aria-label": label }, shown.map((item) => html("li", {}, itemOf(item)))),
    shown.length < items.length && html("p", {}, linkButton(`unfold-${label}`, `Show the other ${figure(items.length - shown.length)}`, () => view.parts.trace.unfold(label))),
  ];
}

// Opens the entry of a step, in whichever run it lies. `owner` keeps the ids of two lists apart.
function entryLink(view, owner, { runId, seq }) {
  if (runId !== view.state.runId) return html("a", { href: linkTo(runId, { seq }) }, `entry\u00a0${seq} of ${runId}`);
  return linkButton(`${owner}-entry-${seq}`, `entry\u00a0${seq}`, () => {
    view.moveTo(seq);
    view.parts.entry.node.scrollIntoView({ block: "nearest" });
  });
}

// Traces forward from a step, in whichever run it lies.
function forwardLink(view, owner, { agent, runId, seq }, text) {
  if (runId !== view.state.runId) return html("a", { href: linkTo(runId, { agent, from: seq }) }, text);
  return linkButton(`${owner}-forward-${seq}-${agent}`, text, () => {
    view.traceFrom(agent, seq);
    view.parts.trace.forward.scrollIntoView({ block: "nearest" });
  });
}

// `ending` says what each blind spot means for this trace.
function blindSpotsOf(view, label, spots, tone, ending, most) {
  return foldedList(view, label, spots, ({ server, agents, unpostedResults }) => [badge("Blind spot", tone), " The tool server ", html("code", {}, server),
    ` ${unpostedResults ? "gave a result that was not posted" : "is not shared"}, and was used by ${listed(agents, Infinity)}${ending}`], most);
}
