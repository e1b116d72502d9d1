// Asking the server about what is shown, while what is shown keeps changing.
"use strict";

// A trace or a search may have to wait for a worker, and then read a long journal.
const QUESTION_PATIENCE_MS = 120000;

// A part calls ask() each time it draws. One request is in flight at a time. When it is answered
// the view is drawn again, so the next request is for what is wanted by then.
//
//   answer    the newest answer, which may be to an earlier question; null before the first
//   answered  the subpath that it answers
//   current   whether it answers the last question
//   problem   why the last question has no answer, or null; it is asked again until it has one
class Question {
  constructor(view) {
    Object.assign(this, { view, wanted: null, answer: null, answered: null, failure: null, round: 0, answeredRound: 0 });
  }

  get current() {
    return this.answered === this.wanted;
  }

  get problem() {
    return this.failure?.subpath === this.wanted ? this.failure.message : null;
  }

  // `subpath` is under the run's path. Null asks nothing, and forgets the answer.
  ask(subpath) {
    this.wanted = subpath;
    if (subpath === null) Object.assign(this, { answer: null, answered: null });
    else if (!this.busy && (!this.current || this.answeredRound < this.round)) this.send(subpath);
    return this.answer;
  }

  // Has the next ask() sent even if its subpath is the same. The answer stays current meanwhile.
  again() {
    this.round++;
  }

  async send(subpath) {
    const { view, round } = this;
    const start = performance.now();
    this.busy = true;
    try {
      const answer = await view.get(subpath, QUESTION_PATIENCE_MS);
      if (this.wanted !== null) Object.assign(this, { answer, answered: subpath, answeredRound: round, failure: null });
      // A journal that keeps growing must not keep one of the server's workers busy.
      if (view.live && this.wanted !== subpath) await this.rest(Math.min(POLL_MS, 2 * (performance.now() - start)));
    } catch (error) {
      this.failure = { subpath, message: error.message };
      if (this.wanted === subpath) await this.rest(POLL_MS);
    }
    this.busy = false;
    view.draw();
  }

  rest(ms) {
    queueMicrotask(() => this.view.draw());
    return pause(ms);
  }
}
