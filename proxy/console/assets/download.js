// Downloading the evidence, with a receipt and a report for the agent that the screen follows.
"use strict";

const PLAIN_FILES = ["record.json", "record.dsse.json", "checkpoint.txt"];
const SUBJECT_FILES = ["receipt.json", "receipt.dsse.json", "report.html"];
const OPTIONAL_FILES = ["checkpoint.tlog-proof", "checkpoint.tsr"]; // An export is good without these.
const MANIFEST_TRIES = 3;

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
function saveArchive(runId, files) {
  const parts = Object.entries(files).flatMap(([name, file]) =>
    [tarHeader(`${runId.slice(0, 70)}/${name}`, file.size), file, new Uint8Array(-file.size & 511)]);
  const href = URL.createObjectURL(new Blob([...parts, new Uint8Array(1024)], { type: "application/x-tar" }));
  html("a", { href, download: `${runId}.tar` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

// The manifest, and the files of records that it lists. Those can grow without a new entry, so in a
// run that goes on they count only if a second manifest gives them the same digests.
async function fetchListedFiles(fetchFile, sealed) {
  const fetchManifest = async () => {
    const file = await fetchFile("manifest.dsse.json");
    return { file, digests: JSON.parse(atob(JSON.parse(await file.text()).payload)).predicate.files ?? {} };
  };
  let manifest = await fetchManifest();
  for (let tries = 0; tries < MANIFEST_TRIES; tries++) {
    const { file, digests } = manifest;
    const files = { "manifest.dsse.json": file };
    for (const name of Object.keys(digests)) files[name] = await fetchFile(name);
    if (!sealed && Object.keys(digests).length > 0) manifest = await fetchManifest();
    if (JSON.stringify(manifest.digests) === JSON.stringify(digests)) return files;
  }
  throw new Error("The run’s records kept changing, so the files would not verify. Try again, or seal the run first.");
}

async function fetchExport(view, { entries, receipt, sealed }, signal, tell, leftOut) {
  const fetchBlob = async (path) => (await api.request("GET", path, { signal, patience: null })).blob().catch(unreachable);
  const fetchFile = (name, query = {}) => {
    tell(`Fetching ${name}…`);
    return fetchBlob(`${view.path}/${name}?${new URLSearchParams({ entries, ...query })}`);
  };
  const files = {};
  for (const name of PLAIN_FILES) files[name] = await fetchFile(name);
  for (const name of SUBJECT_FILES) files[name] = await fetchFile(name, receipt);
  for (const name of OPTIONAL_FILES) {
    try {
      files[name] = await fetchFile(name);
    } catch (error) {
      if (signal.aborted) throw error;
      if (name === "checkpoint.tsr" && error.code === "not_found") continue; // The server has no authority.
      leftOut.push(`The archive was saved without ${name}. ${error.message}`);
    }
  }
  return { ...files, ...(await fetchListedFiles(fetchFile, sealed)), "key.pem": await fetchBlob("/key") };
}

function describeExport({ runId, entries, sealed, keep, predecessor, successor }, receipt) {
  const others = [predecessor?.runId, successor].filter(Boolean);
  return [
    html("p", {}, html("code", {}, `${runId}.tar`), " will hold:"),
    html("ul", {},
      html("li", {}, `The signed record of ${entries === 1 ? "the run’s one entry" : `all ${figure(entries)} entries`}, with its manifest, its proof in the store’s log and the server’s public key.`),
      html("li", {}, "A printable report and a receipt that follow ", receipt
        ? [html("b", {}, receipt.subject), ` from entry ${receipt.fromSeq}, as the screen does.`]
        : "the default agent: the one named at the seal, or else the first to be isolated, or else the one that reached the most. Pick an agent first to follow another.")),
    receipt?.fromSeq > 0 && html("p", { class: "notice" }, `What ${receipt.subject} sent before entry ${receipt.fromSeq} will not count towards its reach.`),
    !sealed && html("p", { class: "notice" }, "The run is not sealed, so the report will say that more may have followed."),
    others.length > 0 && html("p", { class: "muted" }, `It covers only this run. Download ${listed(others)} too, to follow the team across the rollover.`),
    keep && html("p", { class: "muted" }, "It has no kept content: for that, use ", html("code", {}, "cordon export --with-content"), "."),
  ];
}

async function downloadEvidence(view) {
  const receipt = view.selected === null ? undefined : { subject: view.selected, fromSeq: view.fromSeq };
  const shown = view.live ? null : view.seq;
  await view.refresh();
  const { state } = view;
  const [progress, closing] = [html("div", { role: "status" }), new AbortController()];
  const submit = html("button", { class: "primary" }, "Download");
  const onsubmit = async (event) => {
    event.preventDefault();
    submit.disabled = true;
    const wanted = { entries: event.target.shorten?.checked ? shown + 1 : state.entries, receipt, sealed: state.sealed };
    const leftOut = [];
    try {
      saveArchive(state.runId, await fetchExport(view, wanted, closing.signal, (text) => show(progress, html("p", { class: "muted" }, text)), leftOut));
      if (leftOut.length > 0) throw new Error(leftOut.join(" "));
      dialog.close();
    } catch (error) {
      show(progress, html("p", { class: "notice bad" }, error.message));
      submit.disabled = false;
    }
  };
  const title = "Download the evidence?";
  const dialog = openDialog(view, title, html("form", { onsubmit }, html("h1", {}, title),
    html("div", { class: "stack reading", tabindex: 0, role: "group", "aria-label": "Contents" }, describeExport(state, receipt)),
    shown !== null && shown >= (receipt?.fromSeq ?? 0) && html("label", {}, html("input", { type: "checkbox", name: "shorten" }),
      ` End the record at entry ${shown}, which the screen shows, and leave out what came after`),
    progress, html("div", { class: "row buttons" }, html("button", { type: "button", onclick: () => dialog.close() }, "Cancel"), submit)));
  dialog.addEventListener("close", () => closing.abort());
  submit.focus();
}

class DownloadPart {
  constructor(view) {
    this.node = actionButton(view, "download", "Download evidence", "", () => downloadEvidence(view));
  }

  draw() {}
}
