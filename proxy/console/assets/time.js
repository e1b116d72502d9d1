// The time controls: the slider over the entries, and Replay.
"use strict";

class TimePart {
  constructor(view) {
    this.view = view;
    this.slider = html("input", { type: "range", min: 0, "aria-label": "Entry", oninput: () => view.moveTo(this.slider.valueAsNumber) });
    this.playButton = html("button", { onclick: () => this.play() });
    this.liveButton = html("button", { onclick: () => view.moveTo(view.last) }, "Latest");
    this.moment = html("output", { "aria-live": "off" });
    this.node = html("div", { class: "row" }, this.playButton, this.slider, this.moment, this.liveButton);
  }

  stop() {
    clearInterval(this.playing);
    this.playing = null;
  }

  play() {
    const { view } = this;
    if (this.playing) return view.moveTo(view.seq);
    const step = Math.ceil((view.last - view.fromSeq + 1) / 40);
    view.moveTo(view.live ? view.fromSeq : view.seq);
    this.playing = setInterval(() => {
      if (view.signal.aborted || (view.seq += step) >= view.last) view.moveTo(view.last);
      else view.draw();
    }, 200);
    view.draw();
  }

  draw() {
    const { last, seq, live } = this.view;
    Object.assign(this.slider, { max: last, value: seq });
    show(this.moment, `Entry ${seq}`);
    show(this.playButton, this.playing ? "Pause" : "Replay");
    this.liveButton.disabled = live;
  }
}
