// What a person can do to a run: the request behind each step that a preview can lead to.
"use strict";

const signed = ({ authority, reason }) => ({ ...(authority && { authority }), ...(reason && { reason }) });

function postEvent(view, event, form, { unchanged }) {
  return api.post(`${view.path}/events`, { ...event, ...signed(form) }, unchanged);
}

const decide = (view, change, form, preview) => postEvent(view, { event: "decision", basis: "ground_truth_oracle", ...change }, form, preview);

function agentSteps(view, agent) {
  const path = (route) => `${view.path}/${route}/${encodeURIComponent(agent)}`;
  const restore = async (form, preview) => {
    if (preview.next === "restoration") await postEvent(view, { event: "restoration", agent }, form, preview);
    const { entry } = await decide(view, { restore: [agent] }, form, preview);
    if (entry.isolated.includes(agent)) {
      inform(view, `${agent} is still isolated`, html("p", {}, "It has no one to speak to yet. Restore one of the agents that it had an edge to."));
    }
  };
  return {
    isolate: { verb: "Isolate", tone: "danger", post: (form, preview) => decide(view, { isolate: [agent], pin: true }, form, preview) },
    restart: {
      verb: "Record restart", goesOn: true, unsigned: true,
      fields: () => [html("p", {}, "Record a restart only once it has been done, with the agent’s memory cleared."),
        field("Its configuration before (a version or a digest)", "configBefore"), field("And after", "configAfter")],
      post: (form, preview) => postEvent(view, { event: "restart", agent, memoryCleared: true, configBefore: form.configBefore, configAfter: form.configAfter }, form, preview),
    },
    assessment: {
      verb: "Record assessment", goesOn: true, unsigned: true,
      fields: () => [field("Risk that an outside assessor gave it, 0 to 10", "score", { type: "number", min: 0, max: 10 })],
      post: (form, preview) => postEvent(view, { event: "assessment", agent, score: Number(form.score) }, form, preview),
    },
    restoration: { verb: "Restore", post: restore },
    restore: { verb: "Restore", post: restore },
    edges: { verb: "Reconnect", post: (form, preview) => decide(view, { edges: preview.edges }, form, preview) },
    renew: { verb: "Renew", post: (form) => api.post(`${path("intents")}/renew`, signed(form)) },
    reset: { verb: "Lift the cap", post: (form) => api.post(`${path("trust")}/reset`, signed(form)) },
    token: {
      verb: "Make the token",
      post: async (form) => {
        const { token } = await api.post(`${view.path}/tokens`, { agent, ...signed(form) });
        inform(view, `The new token of ${agent}`, html("p", {}, "Copy it now. Cordon keeps only its hash."),
          field("Token", "token", { value: token, readonly: true, onfocus: (event) => event.target.select() }));
      },
    },
  };
}

// By the name of its preview: the button of each act on an agent, and the title of its dialog.
const AGENT_ACTS = {
  isolate: ["Isolate…", (agent) => `Isolate ${agent}?`],
  restore: ["Restore…", (agent) => `Restore ${agent}?`],
  readmit: ["Restore on evidence…", (agent) => `Restore ${agent} on evidence?`],
  renew: ["Renew contract…", (agent) => `Renew the contract of ${agent}?`],
  reset: ["Lift cap…", (agent) => `Lift the cap on ${agent}?`],
  token: ["New token…", (agent) => `Give ${agent} a new token?`],
  reconnect: ["Reconnect…", () => "Reconnect the team?"],
};

function actOnAgent(view, act, agent) {
  const steps = agentSteps(view, agent);
  if (act !== "isolate") Object.assign(steps.isolate, { verb: "Isolate first", goesOn: true });
  return ActDialog.open(view, AGENT_ACTS[act][1](agent), `${act}?agent=${encodeURIComponent(agent)}`, (next) => steps[next]);
}

function resolveHold(view, hold, approve) {
  const verb = approve ? "Approve" : "Reject";
  const post = (form) => api.post(`${view.path}/holds/${hold.id}`, { approve, ...signed(form) });
  return ActDialog.open(view, `${verb} hold ${hold.id}?`, `${verb.toLowerCase()}?hold=${hold.id}`,
    () => ({ verb, tone: approve ? "primary" : "danger", unsigned: true, post }));
}

function sealRun(view) {
  const receipt = { subject: view.selected, fromSeq: view.fromSeq };
  const fields = () => (receipt.subject === null ? [] : [html("label", {}, html("input", { type: "checkbox", name: "chosen" }),
    ` Make the receipt for the blast radius of ${receipt.subject}, from entry ${receipt.fromSeq}`)]);
  const post = (form) => api.post(`${view.path}/seal`, { ...(form.chosen && receipt), ...signed(form) });
  return ActDialog.open(view, `Seal ${view.state.runId}?`, "seal", () => ({ verb: "Seal", tone: "danger", unsigned: true, fields, post }));
}
