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
  reach(subject, fromSeq, seq) {
    if (subject !== this.question.subject || fromSeq !== this.question.fromSeq) this.question = { subject, fromSeq };
    if (subject === null) return null;
    if (seq < fromSeq) return { subject, steps: [], counts: { deliveries: 0, toolCalls: 0, entries: fromSeq + 1 } };
    const { steps, covered = 0, counts } = this.question;
    if (counts?.entries !== seq + 1) this.ask(this.question, seq < covered ? seq + 1 : this.view.journal.entries.length);
    return steps ? { subject, steps: steps.filter((step) => step.seq <= seq), counts } : null;
  }

  async ask(question, entries) {
    if (this.asking) return;
    this.asking = true;
    const { journal, path, signal } = this.view;
    const start = performance.now();
    try {
      const query = new URLSearchParams({ subject: journal.agents[question.subject], fromSeq: question.fromSeq, entries });
      const { reached, ...counts } = await api.get(`${path}/trace?${query}`, signal);
      Object.assign(question, { counts, problem: null });
      if (entries > (question.covered ?? 0)) Object.assign(question, { covered: entries, steps: this.stepsOf(reached) });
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
    if (question !== this.question || question.counts?.entries !== this.view.seq + 1) this.view.draw();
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
