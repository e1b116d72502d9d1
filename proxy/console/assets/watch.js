// Keeping a run's view current, and knowing when it is not.
"use strict";

const POLL_MS = 2000;
const BUSY_POLL_MS = 300;
const STALE_MS = 3000;

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// All that the view knows comes from polls, so their answers alone say whether it is current. The
// live tail only ends the wait between two polls, and a tail that falls silent hides nothing.
class Watch {
  constructor(view) {
    Object.assign(this, { view, heardAt: Date.now(), trouble: null, tail: null });
  }

  // Goes on for as long as the run can change.
  async keep() {
    const { view } = this;
    let wait = this.awaitNews();
    while (!view.state.sealed || this.trouble) {
      await wait;
      if (view.signal.aborted) break;
      const [last, start] = [view.last, performance.now()];
      await this.poll(() => view.refresh());
      if (view.last === last && !this.trouble) {
        wait = this.awaitNews();
      } else {
        // A busy run is polled often, but for at most a quarter of the time.
        this.hangUp();
        wait = pause(this.trouble ? POLL_MS / 2 : Math.min(POLL_MS, Math.max(BUSY_POLL_MS, 3 * (performance.now() - start))));
      }
    }
    this.hangUp();
  }

  async poll(read) {
    const { view } = this;
    const slow = setInterval(() => this.setTrouble(this.trouble ?? "Cordon does not answer."), STALE_MS);
    try {
      await read();
      this.heardAt = Date.now();
      this.setTrouble(null);
    } catch (error) {
      if (view.signal.aborted) return;
      if (error.status === 401) return report(error);
      if (error.code === "run_not_found") return navigate();
      if (!(error instanceof Problem)) reportError(error);
      this.setTrouble(error.message);
    } finally {
      clearInterval(slow);
    }
  }

  setTrouble(trouble) {
    if (trouble === null && this.trouble === null) return;
    this.trouble = trouble;
    this.view.draw();
  }

  // A browser has only six connections to a host, so a hidden tab keeps none for a tail.
  awaitNews() {
    const { path, last, signal, state } = this.view;
    if (document.hidden || state.sealed) {
      this.hangUp();
      return pause(POLL_MS);
    }
    if (this.tail?.after !== last) {
      this.hangUp();
      const tail = (this.tail = Object.assign(new AbortController(), { after: last }));
      api.awaitEntry(path, last, AbortSignal.any([signal, tail.signal])).catch(() => false).then((news) => {
        if (this.tail !== tail) return;
        this.hangUp();
        if (news) this.wake();
      });
    }
    return new Promise((resolve) => setTimeout((this.wake = resolve), POLL_MS));
  }

  hangUp() {
    this.tail?.abort();
    this.tail = null;
  }
}
