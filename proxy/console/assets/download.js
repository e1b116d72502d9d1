// Downloading the evidence.
"use strict";

function tarHeader(name, size) {
  const block = new Uint8Array(512);
  const put = (at, text) => block.set(new TextEncoder().encode(text), at);
  const octal = (number, width) => number.toString(8).padStart(width, "0");
  put(0, name);
  put(100, `0000644\x000000000\x000000000\0${octal(size, 11)}\0${octal(Math.floor(Date.now() / 1000), 11)}\0        0`);
  put(257, "ustar\x0000");
  put(148, `${octal(block.reduce((sum, byte) => sum + byte), 6)}\0`);
  return block;
}

// One archive, since browsers hold back all but the first of several downloads.
async function downloadEvidence(view) {
  await view.refresh();
  const { runId, entries } = view.state;
  const folder = runId.slice(0, 70);
  const names = ["record.json", "receipt.json", "record.dsse.json", "receipt.dsse.json", "manifest.dsse.json",
    "checkpoint.txt", "calls.jsonl", "trajectories.jsonl", "flight-recorder.jsonl", "report.html"];
  const parts = [];
  for (const [name, path] of [...names.map((file) => [file, `${view.path}/${file}?entries=${entries}`]), ["key.pem", "/key"]]) {
    const file = await (await api.request("GET", path)).blob();
    // The manifest of a run that keeps content lists its calls, even if there are none.
    if (file.size > 0 || (name === "calls.jsonl" && view.state.keep)) parts.push(tarHeader(`${folder}/${name}`, file.size), file, new Uint8Array(-file.size & 511));
  }
  const href = URL.createObjectURL(new Blob([...parts, new Uint8Array(1024)], { type: "application/x-tar" }));
  html("a", { href, download: `${runId}.tar` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

class DownloadPart {
  constructor(view) {
    this.view = view;
    this.node = html("span");
  }

  async download() {
    if (this.downloading) return;
    this.downloading = true;
    this.draw();
    await downloadEvidence(this.view).finally(() => {
      this.downloading = false;
      this.draw();
    });
  }

  draw() {
    show(this.node, actionButton(this.view, "download", this.downloading ? "Downloading…" : "Download evidence", "", () => this.download()));
  }
}
