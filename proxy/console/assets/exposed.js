// Who is exposed to untrusted data, grouped by where that began.
"use strict";

const FOLDED_NAMES = 24;

// `question` holds the paths as of the end of the run, which origin.js shows too.
class ExposedPart {
  constructor(view) {
    Object.assign(this, { view, node: html("div"), question: new Question(view) });
  }

  // A run that was rolled over no longer says whether it had the flow rule.
  get applies() {
    return this.view.state.exposed !== undefined || Boolean(this.view.state.successor);
  }

  // The run's state has the last step of each path, so the paths are read only when that differs.
  async refresh() {
    const { exposed, successor } = this.view.state;
    const [known, rolledOver] = [this.question.answer?.exposures, Boolean(successor) !== Boolean(this.successor)];
    const differs = exposed && known && exposed.map(stepKey).join() !== known.map(({ path }) => stepKey(path.at(-1))).join();
    if (differs || (known && rolledOver)) this.question.again();
    this.successor = successor;
  }

  group({ first, agents }) {
    const { view } = this;
    const label = `exposed-${stepKey(first)}`;
    const shown = view.parts.trace.unfolded.has(label) ? agents : agents.slice(0, FOLDED_NAMES);
    return html("div", { class: "stack beginning" },
      html("p", {}, beginningOf(first), " at ", entryLink(view, label, first), ". ", forwardLink(view, label, first, "Trace forward")),
      html("p", { class: "muted" }, "That exposed ", shown.map((agent, i) => [i > 0 && ", ", linkButton(`exposed-${agent}`, agent, () => view.parts.trace.back(agent, null))]),
        shown.length < agents.length && [" and ", linkButton(`unfold-${label}`, `${figure(agents.length - shown.length)} more`, () => view.parts.trace.unfold(label))], "."));
  }

  // The beginning that exposed the most comes first, and within it the nearest to it.
  groups(exposures) {
    const groups = new Map();
    for (const { agent, path: [first] } of exposures.toSorted((a, b) => a.path.length - b.path.length)) {
      if (!groups.has(stepKey(first))) groups.set(stepKey(first), { first, agents: [] });
      groups.get(stepKey(first)).agents.push(agent);
    }
    return [...groups.values()].sort((a, b) => b.agents.length - a.agents.length);
  }

  draw() {
    const { view, question } = this;
    const { exposed = [], sealed } = view.state;
    const { exposures = [], unfollowed } = question.ask(this.applies ? "/exposures" : null) ?? {};
    const unread = question.problem && exposed.length > 0;
    showOrHide(this.node, (exposures.length > 0 || unread) && card("Exposed to untrusted data",
      (sealed || !view.live) && html("p", { class: "muted" }, sealed ? "At the end of this run." : "Now, and not as of the entry shown."),
      unread ? warning(`${listed(exposed.map(({ agent }) => agent), Infinity)}. Where that began cannot be read: ${question.problem}`)
        : foldedList(view, "Beginnings", this.groups(exposures), (group) => this.group(group), 5),
      unfollowed && warning(`Others may be missing, since ${unfollowed.runId} is deleted.`)));
  }
}
