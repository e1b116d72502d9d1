// Keeping what is shown in the address, so that a reload or a link restores it.
"use strict";

// Browsers refuse a page that rewrites its address much more often than this.
const WRITES_A_SECOND = 8;

class Address {
  constructor(place, signal) {
    Object.assign(this, { place, signal, written: location.hash, writes: 0, behind: false });
  }

  set(name, value) {
    const text = String(value ?? "");
    if ((this.place.get(name) ?? "") === text) return;
    if (text === "") this.place.delete(name);
    else this.place.set(name, text);
    this.write();
  }

  async write() {
    // The person may have followed a link already.
    if (this.signal.aborted || location.hash !== this.written) return;
    this.behind = this.writes === WRITES_A_SECOND;
    if (this.behind) return;
    history.replaceState(null, "", `#${this.place}`);
    this.written = location.hash;
    this.writes++;
    await pause(1000);
    this.writes--;
    if (this.behind) this.write();
  }
}
