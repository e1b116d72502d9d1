// The page's handle on the worker, which runs one check at a time.
"use strict";

class Verifier {
  // `files` is a list of [path, Blob]. Gives {status, output, errors}, as the command would.
  run(args, files, onProgress = () => {}) {
    const text = (id) => document.getElementById(id).textContent;
    const program = this.worker ? null : text("program");
    this.worker ??= new Worker(URL.createObjectURL(new Blob([text("worker")], { type: "text/javascript" })));
    return new Promise((resolve, reject) => {
      const fail = (cause) => {
        this.stop();
        reject(new Error(cause));
      };
      this.worker.onerror = () => fail("This browser could not start the verifier.");
      this.worker.onmessage = ({ data }) => {
        if ("read" in data) onProgress(data.read);
        else if ("done" in data) resolve(data.done);
        else fail(data.failure);
      };
      this.worker.postMessage({ program, args, files });
    });
  }

  // A check that is stopped never answers.
  stop() {
    if (this.worker) Object.assign(this.worker, { onmessage: null, onerror: null }).terminate();
    this.worker = null;
  }
}
