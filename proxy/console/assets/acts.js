// What people have done to the run.
"use strict";

class ActsPart {
  constructor(view) {
    this.view = view;
    this.node = html("div");
  }

  draw() {
    showOrHide(this.node, null);
  }
}
