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
