// What a person can do to a run. Each act is shown first, in a dialog.
"use strict";

const field = (label, name, attributes = {}) =>
  html("label", { class: "field" }, label, html("input", { name, required: true, autocomplete: "off", ...attributes }));

const checkItem = (met, ...text) =>
  html("li", {}, html("span", { class: met ? "yes" : "no", role: "img", "aria-label": met ? "yes" : "no" }, met ? "✓" : "✕"), html("span", {}, text));

// `act` gets the form's values. The dialog stays open, with the cause, if that fails.
// Without an `act` it only informs.
function confirmAct(view, { title, verb, tone = "primary", act }, ...content) {
  const failure = html("p", { class: "notice bad", role: "alert", hidden: true });
  const submit = html("button", { class: tone }, verb);
  const onsubmit = async (event) => {
    event.preventDefault();
    submit.disabled = true;
    try {
      await act?.(Object.fromEntries(new FormData(event.target)));
      dialog.close();
      view.attempt(() => view.refresh());
    } catch (error) {
      failure.hidden = submit.disabled = false;
      show(failure, error.status === 412 ? "The graph has changed since this was shown. Cancel, and look again." : error.message);
    }
  };
  const dialog = html("dialog", { "aria-label": title, onclose: () => dialog.remove() },
    html("form", { class: "stack", onsubmit }, html("h1", {}, title), content, failure,
      html("div", { class: "row buttons" }, act && html("button", { type: "button", onclick: () => dialog.close() }, "Cancel"), submit)));
  document.querySelector("dialog[open]")?.close(); // The step before.
  document.body.append(dialog);
  dialog.showModal();
  // With nothing to fill in, a second Enter must cancel.
  if (!dialog.querySelector("[required]")) dialog.querySelector("button").focus();
}

const signature = () => [
  field("Your name, for the journal", "authority", { value: sessionStorage.getItem("authority") }),
  field("Reason", "reason"),
];

function decide(view, change, { authority, reason }, headers) {
  sessionStorage.setItem("authority", authority);
  return api.post(`${view.path}/events`, { event: "decision", basis: "ground_truth_oracle", authority, reason, ...change }, headers);
}

const preview = async (view, event) => (await api.post(`${view.path}/events?dryRun=true`, event)).entry;

async function previewIsolation(view, name) {
  const { isolated, enforcement } = view.state;
  const entry = await preview(view, { event: "decision", basis: "ground_truth_oracle", isolate: [name], pin: true });
  const others = entry.isolated.filter((other) => other !== name && !isolated.includes(other));
  return [
    html("p", {}, `This cuts ${counted(entry.removed.length, "edge")}. It can send and receive nothing, and call no tool, until it is restored.`),
    enforcement === "advisory" && html("p", { class: "notice" }, "This run is advisory: its tools are stopped, but its messages still pass."),
    others.length > 0
      ? html("p", { class: "notice" }, `It also cuts off ${listed(others, 40)}, who can speak to no one else.`)
      : html("p", { class: "muted" }, "No other agent is cut off."),
  ];
}

async function isolateAgent(view, name) {
  await view.readState();
  const { etag } = view;
  const act = (form) => decide(view, { isolate: [name], pin: true }, form, { "If-Match": etag });
  confirmAct(view, { title: `Isolate ${name}?`, verb: "Isolate", tone: "danger", act }, await previewIsolation(view, name), signature());
}

function recordEvidence(view, agent, restarted) {
  const act = async (form) => {
    const { configBefore, configAfter, score } = form;
    await api.post(`${view.path}/events`, restarted
      ? { event: "assessment", agent, score: Number(score) }
      : { event: "restart", agent, memoryCleared: true, configBefore, configAfter });
    await restoreAgent(view, agent);
  };
  const fields = restarted
    ? field("Risk that an outside assessor gave it, 0 to 10", "score", { type: "number", min: 0, max: 10 })
    : [html("p", {}, "Record a restart only once it has been done, with the agent’s memory cleared."),
      field("Its configuration before (a version or a digest)", "configBefore"), field("And after", "configAfter")];
  return { act, fields, verb: restarted ? "Record assessment" : "Record restart" };
}

async function restoreAgent(view, agent) {
  await view.refresh();
  const { state, etag } = view;
  const title = `Restore ${agent}?`;
  if (!state.isolated.includes(agent)) {
    if (!view.isSuspended(agent)) throw new Error(`${agent} has been restored already.`);
    const act = async (form) => {
      await decide(view, { isolate: [agent], pin: true }, form, { "If-Match": etag });
      await restoreAgent(view, agent);
    };
    confirmAct(view, { title, verb: "Isolate first", tone: "danger", act },
      html("p", {}, "It has edges, but only evidence ends a suspension, and evidence counts only from an isolation."),
      await previewIsolation(view, agent), signature());
    return;
  }
  const verdict = await preview(view, { event: "restoration", agent });
  const [restarted, assessed] = [verdict.evidence.length > 0, verdict.evidence.length > 1];
  const gated = state.claims.restorationGated || state.claimsWithdrawn.some(({ claim }) => claim === "restorationGated");
  const checks = html("ul", { class: "plain checks" },
    checkItem(restarted, restarted ? "It was restarted after its isolation." : "Missing: a restart after its isolation."),
    checkItem(assessed, assessed ? "It was assessed from outside after that." : "Missing: an outside assessment after that restart."),
    checkItem(verdict.admitted, `${verdict.admitted ? "Its" : "Missing: a"} risk score ${verdict.admitted ? "is " : ""}below ${verdict.threshold}.`));

  if (!verdict.admitted && (gated || view.isSuspended(agent))) {
    const { act, fields, verb } = recordEvidence(view, agent, restarted);
    confirmAct(view, { title, verb, act }, html("p", {}, "It can come back only on evidence."), checks, fields);
    return;
  }
  const act = async (form) => {
    if (verdict.admitted) await api.post(`${view.path}/events`, { event: "restoration", agent }, { "If-Match": etag });
    const { entry } = await decide(view, { restore: [agent] }, form, { "If-Match": etag });
    if (entry.isolated.includes(agent)) {
      confirmAct(view, { title: `${agent} is still isolated`, verb: "Close" },
        html("p", {}, "It has no one to speak to yet. Restore one of the agents that it had an edge to."));
    }
  };
  confirmAct(view, { title, verb: "Restore", act },
    html("p", {}, "It gets back the edges that it lost."), checks,
    !verdict.admitted && html("p", { class: "notice" }, "This run does not require evidence, and none will be cited."), signature());
}

function resolveHold(view, hold, approve) {
  const verb = approve ? "Approve" : "Reject";
  const effect = hold.kind === "swarm"
    ? (approve ? "These agents carry on." : "Each of these agents is suspended and isolated.")
    : hold.kind === "checkpoint"
      ? (approve ? "The checkpoint ends, and the agent carries on." : "The agent stays stopped.")
      : (approve ? "The agent may then do exactly this, once." : "The action is denied.");
  const act = () => api.post(`${view.path}/holds/${hold.id}`, { approve });
  confirmAct(view, { title: `${verb} hold ${hold.id}?`, verb, tone: approve ? "primary" : "danger", act },
    describeHold(view, hold), html("p", { class: "muted" }, effect));
}

function sealRun(view) {
  const receipt = { subject: view.journal.agents[view.selected], fromSeq: view.fromSeq };
  const act = ({ chosen }) => api.post(`${view.path}/seal`, chosen && receipt);
  confirmAct(view, { title: `Seal ${view.state.runId}?`, verb: "Seal", tone: "danger", act },
    html("p", {}, "This ends the run for good. Every agent is stopped, and messages that wait in inboxes are discarded."),
    receipt.subject !== undefined && html("label", {}, html("input", { type: "checkbox", name: "chosen" }),
      ` Make the receipt for the blast radius of ${receipt.subject}, from entry ${receipt.fromSeq}`));
}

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
    "checkpoint.txt", "trajectories.jsonl", "flight-recorder.jsonl", "report.html"];
  const parts = [];
  for (const [name, path] of [...names.map((file) => [file, `${view.path}/${file}?entries=${entries}`]), ["key.pem", "/key"]]) {
    const file = await (await api.request("GET", path)).blob();
    if (file.size > 0) parts.push(tarHeader(`${folder}/${name}`, file.size), file, new Uint8Array(-file.size & 511));
  }
  const href = URL.createObjectURL(new Blob([...parts, new Uint8Array(1024)], { type: "application/x-tar" }));
  html("a", { href, download: `${runId}.tar` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}
