// Moving in time: the slider over the entries, Replay, and the notice that the past is shown.
"use strict";

const REPLAY_STEPS = 40;
const REPLAY_STEP_MS = 150;
const REPLAY_PAGE = 200;

// A detector may decide after every message, and mostly that nothing changes.
const changesGraph = (entry) => entry.event === "fallback" || entry.removed?.length > 0 || entry.added?.length > 0;

class TimePart {
  constructor(view) {
    Object.assign(this, { view, shown: new Question(view), playing: null, stoppedAt: null });
    this.slider = html("input", { type: "range", min: 0, "aria-label": "Entry", oninput: () => view.moveTo(this.slider.valueAsNumber) });
    this.playButton = html("button", { id: "replay", onclick: () => (this.playing ? view.moveTo(view.seq) : view.attempt(() => this.play())) });
    this.liveButton = html("button", { onclick: () => view.moveTo(view.last) }, "Latest");
    this.moment = html("output", { "aria-live": "off" });
    this.notice = html("div", { class: "past-notice", role: "status", "aria-label": "The past", "aria-live": "off" });
    this.node = html("div", { class: "time" }, this.playButton, this.slider, this.moment, this.liveButton);
  }

  stop() {
    this.playing = this.stoppedAt = null;
  }

  // The next entry after `seq` that changed the graph. Failing that, how far there is none.
  async nextStop(seq) {
    const { last } = this.view;
    const { timeline, next } = await this.view.get(`/timeline?kind=defence&after=${seq}&limit=${REPLAY_PAGE}`);
    const decision = timeline.map(({ entry }) => entry).find(changesGraph);
    return { decision, until: decision?.seq ?? next ?? last };
  }

  // Plays from the entry that the blast radius starts at, in a few seconds whatever the length.
  async play() {
    const { view } = this;
    view.moveTo(view.live ? (view.fromSeq < view.last ? view.fromSeq : 0) : view.seq);
    const [turn, end] = [(this.playing = {}), view.last];
    const step = Math.ceil((end - Math.min(view.fromSeq, view.seq) + 1) / REPLAY_STEPS);
    const goesOn = () => this.playing === turn && !view.signal.aborted;
    view.draw();
    try {
      while (goesOn() && view.seq < end) {
        const { decision, until } = await this.nextStop(view.seq);
        while (goesOn() && view.seq < until) {
          await pause(REPLAY_STEP_MS * Math.min(1, (until - view.seq) / step));
          if (goesOn()) view.seq = Math.min(view.seq + step, until, view.last);
          view.draw();
        }
        if (goesOn() && decision) {
          view.moveTo(decision.seq);
          this.stoppedAt = decision.seq;
        }
      }
      if (goesOn()) view.moveTo(view.last);
    } finally {
      if (goesOn()) this.stop();
      view.draw();
    }
  }

  draw() {
    const { view } = this;
    const { last, seq, live } = view;
    const answer = this.shown.ask(`/timeline?after=${seq - 1}&limit=1`)?.timeline[0];
    const item = this.shown.current ? answer : null;
    // In a busy run the time is that of an entry a moment before, which is better than a flicker.
    const at = (live ? answer : item)?.entry.at;
    const stopped = this.stoppedAt === seq && !live;
    Object.assign(this.slider, { max: last, value: seq });
    this.slider.setAttribute("aria-valuetext", `Entry ${seq}${item ? `: ${item.sentence}` : ""}`);
    show(this.moment, `Entry ${seq} `, at && html("time", { class: "muted", datetime: at }, momentOf(at)));
    show(this.playButton, this.playing ? "Pause" : stopped ? "Continue" : "Replay");
    this.liveButton.disabled = live;
    showOrHide(this.notice, !live && [
      html("p", {}, html("strong", {}, `You are looking at the past: entry ${seq}. `),
        stopped && item ? `Replay stopped here. ${item.sentence}` : `${counted(last - seq, "entry", "entries")} came after it.`),
      html("button", { id: "to-present", onclick: () => view.moveTo(view.last) }, view.state.sealed ? "Go to the end" : "Back to now"),
    ]);
  }
}
