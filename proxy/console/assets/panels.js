// The cards beside the graph. Each is a function of the run's view.
"use strict";

const CLAIMS = {
  channelsClosed: "Cut edges carry nothing",
  restorationGated: "Agents return only on evidence",
  defendedThroughout: "The defence never failed open",
  detectorDriven: "A detector drove the decisions",
  responseBoundSeconds: "People act on alerts in time",
  retrievalAttested: "Documents come from the snapshot",
  authorityChainChecked: "Each tool call has a grant",
};
const MOST_PATHS = 200;
const MOST_USES = 8;

const card = (title, ...content) => html("section", { class: "card stack", "aria-label": title }, html("h2", {}, title), content);
const table = (titles, rows) => html("table", {}, html("thead", {}, html("tr", {}, titles.map((title) => html("th", {}, title)))), html("tbody", {}, rows));

// A double click acts once.
function actionButton(view, id, text, tone, act) {
  return html("button", { id, class: tone, onclick: (event) => event.detail < 2 && view.attempt(act) }, text);
}

// Where a step of a path was journaled. Another run is named, with a link.
const placeOf = (view, { runId, seq }) => html("span", { class: "muted" }, ` at\u00a0entry\u00a0${seq}`,
  runId !== view.state.runId && [" of ", html("a", { href: `#run=${runId}` }, shorten(runId, 24))]);

const exposureOf = (view, step) => [html("strong", {}, step.agent), " by ", html("code", {}, freeText(step.via)), placeOf(view, step)];

function holdsPanel(view) {
  return view.holds.length > 0 && card(`Waiting for you (${view.holds.length})`, view.holds.filter((hold) => hold.lines).map((hold) => [
    showLines(hold.lines),
    html("div", { class: "row" }, [true, false].map((approve) =>
      actionButton(view, `hold-${hold.id}-${approve}`, approve ? "Approve" : "Reject", "", () => resolveHold(view, hold, approve)))),
  ]));
}

function pathsOf(reach, agents) {
  const stepTo = new Map(reach.steps.map((step) => [step.to, step]));
  return reach.steps.slice(0, MOST_PATHS).map((last) => {
    const path = [];
    for (let step = last; step; step = stepTo.get(step.from)) path.unshift(agents[step.from]);
    if (path.length > 6) path.splice(1, path.length - 5, "…");
    return html("li", {}, `${path.join(" → ")} → `, html("strong", {}, agents[last.to]), html("span", { class: "muted" }, ` at\u00a0entry\u00a0${last.seq}`));
  });
}

function laterPaths(view, later) {
  return later.slice(0, MOST_PATHS).map(({ agent, hops, path }) => {
    const shown = path.slice(-5);
    return html("li", {}, `${hops > shown.length ? "… " : ""}${shown.map((hop) => hop.sender).join(" → ")} → `, html("strong", {}, agent), placeOf(view, path.at(-1)));
  });
}

function blindSpotsOf({ blindSpots = [], otherBlindSpots = [] }) {
  const list = (spots, tone, verdict) => [
    spots.slice(0, MOST_USES).map(({ server, agents, unpostedResults }) => html("li", {}, badge("Blind spot", tone), " The tool server ", html("code", {}, server),
      ` ${unpostedResults ? "gave a result that was not posted" : "is not shared"}, and was used by ${listed(agents)}${verdict}`)),
    spots.length > MOST_USES && html("li", { class: "muted" }, `And ${figure(spots.length - MOST_USES)} more.`),
  ];
  return blindSpots.length + otherBlindSpots.length > 0 && html("ul", { class: "plain", "aria-label": "Blind spots" },
    list(blindSpots, "warn", ". The reach may be wider."), list(otherBlindSpots, "plain", ", who are outside this reach."));
}

function blastRadius(view, reach) {
  const { deliveries, toolCalls, entries, later = [], runs = [], unfollowed } = reach.counts;
  const beyond = runs.length > 1 ? ` and in ${counted(runs.length - 1, "later run")}` : "";
  return [
    html("h3", {}, `Blast radius: ${reach.steps.length} of ${counted(view.journal.agents.length - 1, "other agent")}`,
      beyond && `, and ${figure(later.length)} more after the rollover`),
    html("p", { class: "muted" }, `${counted(deliveries, "delivery", "deliveries")} and ${counted(toolCalls, "tool call")}, in\u00a0entries\u00a0${view.fromSeq}\u00a0to\u00a0${entries - 1}${beyond}.`),
    blindSpotsOf(reach.counts),
    unfollowed && html("p", { class: "notice" }, unfollowed.why === "not_asked"
      ? "This run was rolled over. Go to its last entry to trace on through the later runs."
      : `The team went on in ${unfollowed.runId}, which is ${unfollowed.why}. The reach may be wider.`),
    reach.steps.length + later.length > 0 && html("ul", { class: "plain", "aria-label": "Paths" }, pathsOf(reach, view.journal.agents), laterPaths(view, later)),
    Math.max(reach.steps.length, later.length) > MOST_PATHS && html("p", { class: "muted" }, "cordon-verify --reach lists the rest."),
  ];
}

function exposedPanel(view) {
  const { exposed = [] } = view.state;
  return exposed.length > 0 && card("Exposed to untrusted data",
    html("ul", { class: "plain" }, exposed.slice(0, MOST_PATHS).map((step) => html("li", {}, exposureOf(view, step)))),
    exposed.length > MOST_PATHS && html("p", { class: "muted" }, `And ${figure(exposed.length - MOST_PATHS)} more.`));
}

function agentPanel(view, reach) {
  const name = view.journal.agents[view.selected];
  if (name === undefined) return html("p", { class: "muted" }, "Pick an agent, here or in the graph, to see whom it reached.");
  const { isolated, revoked, sealed } = view.state;
  const [out, suspended, tokenless] = [isolated.includes(name), view.isSuspended(name), revoked.includes(name)];
  const when = sealed ? "at the seal" : "now";
  const states = [out && `Isolated ${when}`, suspended && "Suspended", tokenless && "Token revoked"].filter(Boolean);
  return [
    html("div", { class: "row apart" },
      html("div", { class: "row" }, states.length > 0 ? states.map((state) => badge(state, "bad")) : badge(`Connected ${when}`, "good"),
        view.roleOf(name) && badge(view.roleOf(name) === "store" ? "Shared store" : "Principal", "plain"),
        view.state.exposed?.some(({ agent }) => agent === name) && badge("Exposed", "warn")),
      view.mayAct && !sealed && (out || suspended
        ? actionButton(view, `act-${view.selected}`, "Restore…", "primary", () => restoreAgent(view, name))
        : actionButton(view, `act-${view.selected}`, "Isolate…", "danger", () => isolateAgent(view, name)))),
    reach ? blastRadius(view, reach) : html("p", { class: "muted" }, "Tracing…"),
    view.tracer.question.problem && html("p", { class: "muted" }, `The trace is not current: ${view.tracer.question.problem}`),
  ];
}

// The list cuts a long sentence short, and this gives it whole.
function entryPanel(view) {
  const entry = view.journal.entries[view.seq];
  const actor = entry.sender ?? entry.agent;
  return card(`Entry ${entry.seq}`, html("p", { class: "sentence" }, entry.sentence),
    actor !== undefined && !view.live && !view.player && html("div", {},
      actionButton(view, `trace-${entry.seq}`, `Trace ${shorten(actor, 24)} from here`, "", () => view.traceFrom(actor, entry.seq))));
}

// The journal holds free text percent-encoded, and may have cut it inside a character.
function freeText(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

// A tool that an agent has only now begun to call comes first.
function toolsPanel(view) {
  const uses = view.journal.toolUses(view.seq);
  const rows = uses.slice(-MOST_USES).reverse().map(({ id, agent, tool, ran, refused }) => {
    const name = view.journal.agents[agent];
    return html("tr", {},
      html("td", {}, html("button", { id: `use-${id}`, class: "link", "aria-label": `Pick ${name}`, onclick: () => view.select(agent) }, name)),
      html("td", {}, html("code", {}, freeText(tool))), html("td", {}, figure(ran)), html("td", {}, refused > 0 ? badge(figure(refused), "bad") : "0"));
  });
  return rows.length > 0 && card("Tool calls", table(["Agent", "Tool", "Let by", "Refused"], rows),
    uses.length > MOST_USES && html("p", { class: "muted" }, `And ${figure(uses.length - MOST_USES)} that began earlier. Search the entries for them.`));
}

function claimsPanel({ state }) {
  const name = (claim) => html("span", { title: claim }, CLAIMS[claim]);
  const made = Object.entries(state.claims).filter(([, value]) => value !== false);
  const items = [
    ...made.map(([claim, value]) => checkItem(true, name(claim), value !== true && ` (${value} s)`)),
    ...state.claimsWithdrawn.map(({ claim, seq, why }) =>
      checkItem(false, html("s", {}, name(claim)), html("div", { class: "muted" }, `Withdrawn at entry ${seq}: ${why}.`))),
  ];
  return card("Claims", items.length > 0 ? html("ul", { class: "plain checks" }, items) : html("p", { class: "muted" }, "This run makes none."));
}

function trustPanel(view) {
  const rows = [...view.trust.values()].sort((a, b) => (a.e_trust ?? 101) - (b.e_trust ?? 101)).map((trust) => html("tr", {},
    html("td", {}, trust.agent), html("td", {}, trust.e_trust?.toFixed(1) ?? "–"),
    html("td", {}, trust.contract_status === "bound"
      ? badge(trust.tier ?? "bound", { observer: "warn", hibernation: "bad" }[trust.tier])
      : badge(trust.contract_status.replace("composite_", ""), "bad")),
    html("td", {}, `${Math.round(trust.compliance_rate * 100)}%`)));
  return rows.length > 0 && card("Trust", table(["Agent", "Trust", "Standing", "In scope"], rows));
}

function swarmsPanel(view) {
  const tones = { authorized: "good", uncertain: "warn", denied: "bad" };
  return view.swarms.length > 0 && card("Swarms", html("ul", { class: "plain" }, view.swarms.slice(-5).reverse().map((swarm) =>
    html("li", {}, badge(swarm.governance_outcome, tones[swarm.governance_outcome]), ` ${listed(swarm.bound_agent_set)} `,
      html("span", { class: "muted" }, `meet ${swarm.binding_evidence.criteria_met.length} of 5 criteria`)))));
}
