// What a person can do to a run. Each act is shown first, in a dialog.
"use strict";

const LINE_LISTS = { met: "Evidence", missing: "Evidence", destination: "Destinations", exposure: "Exposure" };

function showLine({ kind, text, runId }) {
  if (kind === "met" || kind === "missing") return checkItem(kind === "met", text);
  if (kind === "destination") return html("li", {}, html("code", {}, text));
  if (kind === "exposure") return html("li", {}, runId ? html("a", { href: `#run=${runId}` }, text) : text);
  return html("p", { class: { note: "muted", warning: "notice", action: "action" }[kind] }, kind === "action" ? html("code", {}, text) : text);
}

// Shows the lines of a preview or a hold. Neighbours that are items of one kind make a list.
function showLines(lines) {
  const nodes = [];
  lines.forEach((line, i) => {
    const label = LINE_LISTS[line.kind];
    if (label && label !== LINE_LISTS[lines[i - 1]?.kind]) nodes.push(html("ul", { class: label === "Evidence" ? "plain checks" : "plain", "aria-label": label }));
    if (label) nodes.at(-1).append(showLine(line));
    else nodes.push(showLine(line));
  });
  return nodes;
}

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

const signature = (required = true) => [
  field("Your name, for the record", "authority", { required, value: sessionStorage.getItem("authority") }),
  field("Reason", "reason", { required }),
];

function decide(view, change, { authority, reason }, headers) {
  sessionStorage.setItem("authority", authority);
  return api.post(`${view.path}/events`, { event: "decision", basis: "ground_truth_oracle", authority, reason, ...change }, headers);
}

// The server words each preview, for the command line too.
async function preview(view, act, about = {}) {
  const response = await api.request("GET", `${view.path}/previews/${act}?${Object.entries(about).map(([name, value]) => `${name}=${encodeURIComponent(value)}`).join("&")}`);
  const { lines, next } = await response.json().catch(unreachable);
  return { lines, next, unchanged: { "If-Match": response.headers.get("ETag") } };
}

async function isolateAgent(view, agent) {
  const { lines, unchanged } = await preview(view, "isolate", { agent });
  const act = (form) => decide(view, { isolate: [agent], pin: true }, form, unchanged);
  confirmAct(view, { title: `Isolate ${agent}?`, verb: "Isolate", tone: "danger", act }, showLines(lines), signature());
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
  const { lines, next, unchanged } = await preview(view, "restore", { agent });
  const title = `Restore ${agent}?`;
  if (next === null) throw new Error(`${agent} has been restored already.`);
  if (next === "isolate") {
    const act = async (form) => {
      await decide(view, { isolate: [agent], pin: true }, form, unchanged);
      await restoreAgent(view, agent);
    };
    confirmAct(view, { title, verb: "Isolate first", tone: "danger", act }, showLines(lines), signature());
    return;
  }
  if (next === "restart" || next === "assessment") {
    const { act, fields, verb } = recordEvidence(view, agent, next === "assessment");
    confirmAct(view, { title, verb, act }, showLines(lines), fields);
    return;
  }
  const act = async (form) => {
    if (next === "restoration") await api.post(`${view.path}/events`, { event: "restoration", agent }, unchanged);
    const { entry } = await decide(view, { restore: [agent] }, form, unchanged);
    if (entry.isolated.includes(agent)) {
      confirmAct(view, { title: `${agent} is still isolated`, verb: "Close" },
        html("p", {}, "It has no one to speak to yet. Restore one of the agents that it had an edge to."));
    }
  };
  confirmAct(view, { title, verb: "Restore", act }, showLines(lines), signature());
}

async function resolveHold(view, hold, approve) {
  const verb = approve ? "Approve" : "Reject";
  const { lines } = await preview(view, verb.toLowerCase(), { hold: hold.id });
  const act = ({ authority, reason }) => {
    sessionStorage.setItem("authority", authority);
    return api.post(`${view.path}/holds/${hold.id}`, { approve, ...(authority && { authority }), ...(reason && { reason }) });
  };
  confirmAct(view, { title: `${verb} hold ${hold.id}?`, verb, tone: approve ? "primary" : "danger", act }, showLines(lines), signature(false));
}

async function sealRun(view) {
  const receipt = { subject: view.selected ?? undefined, fromSeq: view.fromSeq };
  const { lines } = await preview(view, "seal");
  const act = ({ chosen }) => api.post(`${view.path}/seal`, chosen && receipt);
  confirmAct(view, { title: `Seal ${view.state.runId}?`, verb: "Seal", tone: "danger", act }, showLines(lines),
    receipt.subject !== undefined && html("label", {}, html("input", { type: "checkbox", name: "chosen" }),
      ` Make the receipt for the blast radius of ${receipt.subject}, from entry ${receipt.fromSeq}`));
}
