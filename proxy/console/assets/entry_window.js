// The part of a run's timeline that the list holds. It grows a page at a time at either end, and
// drops rows at the other, so that it is as small in a long run as in a short one.
"use strict";

const WINDOW_PAGE = 100;
const WINDOW_ROWS = 300;

class EntryWindow {
  // `items` are all those that pass the filter, a query string, from entry `low` to entry `high`.
  constructor(view, filter, seq) {
    Object.assign(this, { view, filter, items: [], low: seq + 1, high: seq, answered: false });
  }

  covers(seq) {
    return seq >= this.low && seq <= this.high;
  }

  // The server looks at only so many entries for one page, which may therefore be empty.
  async read(bound) {
    const page = await this.view.get(`/timeline?${bound}&limit=${WINDOW_PAGE}${this.filter && `&${this.filter}`}`, QUESTION_PATIENCE_MS);
    this.answered = true;
    return page;
  }

  async addOlder() {
    const { timeline, next } = await this.read(`before=${this.low}`);
    this.items = [...timeline, ...this.items];
    this.low = next ?? 0;
    if (this.items.length > WINDOW_ROWS) this.high = this.items.splice(WINDOW_ROWS)[0].entry.seq - 1;
  }

  // Goes no further than the rest of the view knows. Says whether the page was full, and more may follow.
  async addNewer() {
    const { last } = this.view;
    const { timeline, next } = await this.read(`after=${this.high}&before=${last + 1}`);
    this.items = [...this.items, ...timeline];
    this.high = next ?? last;
    if (this.items.length > WINDOW_ROWS) this.low = this.items.splice(0, this.items.length - WINDOW_ROWS).at(-1).entry.seq + 1;
    return timeline.length === WINDOW_PAGE && next !== null;
  }
}
