// The form, which becomes cordon-verify's command line. Each field and zone is named after its flag.
"use strict";

// The demands, in words. Each function gets the value of one use of the flag.
const DEMANDS = {
  "require-sealed": () => "It is the whole of a sealed run.",
  witness: (vkey) => `It is witnessed by ${vkey.split("+", 2).join("+")}.`,
  quorum: (count) => `Of those witnesses, ${count} will do.`,
  "log-origin": (origin) => `It is in the log named ${origin}.`,
  "timestamp-ca": (name) => `It is timestamped by the authority in ${name}.`,
  checkpoint: (name) => `It goes on from the checkpoint ${name}.`,
  log: (name) => `It agrees with the log ${name}.`,
  "expect-entry": (digest) => `It holds the entry ${digest}.`,
  "require-claim": (claim) => `It claims ${claim}.`,
};

const byId = (id) => document.getElementById(id);
const form = byId("form");
const verifier = new Verifier();
const zones = {};
let ownKey = null;

function showResult(...content) {
  byId("result").replaceChildren();
  fill(byId("result"), {}, content);
  byId("progress").textContent = "";
  byId("stop").hidden = true;
}

function announce(...content) {
  showResult(content);
  byId("result").focus({ preventScroll: true });
  byId("result").firstChild.scrollIntoView({ block: "nearest" });
}

// A verdict never stays beside files or demands other than its own.
function forget() {
  if (!byId("stop").hidden) verifier.stop();
  showResult(html("p", { class: "card muted" }, "The verdict will be shown here when you press Check."));
}

function standingOfKeys() {
  const { choices } = zones.key;
  if (choices.length === 0) return "none";
  if (choices.some((choice) => choice.own)) return "own";
  return form.elements.vouched.checked ? "vouched" : "unconfirmed";
}

function keysChanged() {
  form.elements.vouched.checked = false;
  byId("vouching").hidden = standingOfKeys() !== "unconfirmed";
  byId("own-key").hidden = !ownKey || standingOfKeys() !== "none";
  forget();
}

async function exportsChanged({ choices }) {
  ownKey = null;
  if (standingOfKeys() === "own") zones.key.set([]);
  byId("own-key").hidden = true;
  byId("several").hidden = choices.length < 2;
  forget();
  const found = choices.length > 0 && (await keyWithin(choices[0]).catch(() => null));
  if (choices !== zones.export.choices) return;
  ownKey = found;
  byId("own-key").hidden = !ownKey || standingOfKeys() !== "none";
}

// What the form asks, as resultOf() takes it, with the `files` that the verifier may read.
function readForm() {
  const subject = zones.export.choices.length > 0 ? zones.export : zones.log;
  const asked = { args: [], files: [], demands: [], names: subject.choices.map(({ name }) => name), keys: standingOfKeys() };
  const add = (flag, value, words = value) => {
    asked.args.push(`--${flag}`, ...(value === null ? [] : [value]));
    if (flag in DEMANDS) asked.demands.push(DEMANDS[flag](words));
  };
  for (const zone of new Set([subject, ...Object.values(zones)])) {
    zone.placed().forEach(({ path, files }, i) => {
      asked.files = asked.files.concat(files);
      if (zone === subject) asked.args.push(path);
      else add(zone.id, path, zone.choices[i].name);
    });
  }
  for (const [flag, text] of new FormData(form)) {
    if (flag === "require-sealed") add(flag, null);
    else if (flag !== "vouched") text.split("\n").map((line) => line.trim()).filter(Boolean).forEach((line) => add(flag, line));
  }
  return asked;
}

async function check() {
  const asked = readForm();
  forget();
  if (asked.names.length === 0) return announce(noVerdict(html("p", {}, html("b", {}, "Add an export in step 1."))));
  showResult(html("p", { class: "card", role: "status" }, "Checking…"));
  byId("stop").hidden = false;
  try {
    const { output } = await verifier.run(["--json-full", ...asked.args], asked.files, (bytes) => {
      byId("progress").textContent = `${figure(Math.round(bytes / 1e6))} MB read`;
    });
    announce(resultOf(asked, JSON.parse(output)));
  } catch (error) {
    announce(noVerdict(bullets([error.message])));
  }
}

function addZone(id, options = {}) {
  zones[id] = new Zone(id, { onChange: forget, onError: (error) => announce(noVerdict(bullets([error.message]))), ...options });
}

addZone("export", { onChange: exportsChanged, arrange: asExports, ordered: true });
addZone("key", { onChange: keysChanged });
addZone("checkpoint", { adds: true });
for (const id of ["timestamp-ca", "log", "refusal-codes"]) addZone(id);

// Left to itself, a browser leaves the page to show a file that is dropped beside a zone.
const carriesFiles = (event) => event.dataTransfer.types.includes("Files");
addEventListener("dragover", (event) => carriesFiles(event) && event.preventDefault());
addEventListener("drop", (event) => {
  if (!carriesFiles(event)) return;
  event.preventDefault();
  const zone = event.target.closest(".zone") ?? event.target.closest("[aria-labelledby=key-title]")?.querySelector(".zone");
  zones[zone?.id ?? "export"].drop(event);
});
form.addEventListener("input", forget);
form.addEventListener("submit", (event) => {
  event.preventDefault();
  check();
});
byId("stop").addEventListener("click", () => {
  forget();
  byId("check").focus();
});
byId("own-key").addEventListener("click", () => {
  zones.key.set([{ name: KEY_NAME, files: [[KEY_NAME, ownKey]], own: true }]);
  byId("check").focus();
});
forget();
