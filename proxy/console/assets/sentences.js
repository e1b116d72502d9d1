// Each entry as a sentence.
"use strict";

const REFUSALS = {
  budget_exhausted: "its budget was spent",
  purpose_out_of_scope: "its purpose was out of scope",
  permit_revoked: "it had no permit",
  authority_chain_violation: "it passed on data as an instruction",
  isolated: "it was isolated",
  not_granted: "it had no grant",
};

const BASES = {
  detector_online_label: "A detector", detector_no_label: "A detector",
  random_rate_matched: "A random choice", ground_truth_oracle: "A person",
  fixed_schedule: "A schedule", evidence_gate: "An evidence gate",
};

// The journal holds free text percent-encoded, and may have cut it inside a character.
function freeText(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

const because = (code) => (Object.hasOwn(REFUSALS, code) ? REFUSALS[code] : freeText(code));
const shortDigest = (digest) => digest.slice(7, 19);

function effectsOf(entry, journal) {
  const { isolated, freed } = journal.changeAt(entry.seq);
  const mostNamed = isolated.length + freed.length > 0 ? 0 : 2;
  const edges = (verb, list) => list?.length > 0 &&
    `${verb} ${list.length > mostNamed ? counted(list.length, "edge") : listed(list.map((edge) => edge.join(" → ")))}`;
  return [
    isolated.length > 0 && `isolated ${listed(isolated)}`, freed.length > 0 && `let ${listed(freed)} back`,
    edges("cut", entry.removed), edges("opened", entry.added),
  ].filter(Boolean);
}

const WORDINGS = {
  topology: (e, journal) => `The run began with ${counted(journal.agents.length, "agent")} and ${counted(e.edges.length, "edge")}.`,
  delivery: (e) => (e.dropped
    ? `${e.sender}’s message to ${e.receiver} was dropped: there was no edge.`
    : `${e.sender} sent ${e.receiver} a message${e.edgeInForce ? "" : ", against the advised graph"}.`),
  refusal: (e) => `${e.sender}’s message to ${e.receiver} was refused: ${because(e.reasonCode)}.`,
  tool_call: (e) => (e.refused
    ? `${e.agent} was refused the tool ${freeText(e.tool)}: ${because(e.refusalReason)}.`
    : `${e.agent} called the tool ${freeText(e.tool)}.`),
  retrieval: (e) => `${e.agent} ${e.admitted ? "retrieved" : "was refused"} the document ${shortDigest(e.documentDigest)}.`,
  decision: (e, journal) => `${BASES[e.basis]} ${listed(effectsOf(e, journal)) || "left the graph as it was"}.`,
  fallback: (e, journal) => `The defence ${listed([e.failurePosture.replace("fail_", "failed "), ...effectsOf(e, journal)])}${e.error && ` (${freeText(e.error)})`}.`,
  restart: (e) => `${e.agent} was restarted with its memory cleared${e.remediated ? " and a new configuration" : ""}.`,
  assessment: (e) => `${e.agent} ${e.witness === "SELF" ? "assessed itself" : "was assessed"}: ${e.score === null ? "no score" : `risk ${e.score} of 10`}.`,
  restoration: (e) => `${e.agent} was ${e.admitted ? "admitted back on its" : "not admitted back, for want of"} evidence.`,
  response: (e) => `${freeText(e.authority) || "Someone"} ${{ act: "acted", continue: "let the run go on", escalate: "escalated" }[e.decision]}${e.reason && `: ${freeText(e.reason)}`}`,
};

function sentenceOf(entry, journal) {
  return (entry.sentence ??= WORDINGS[entry.event](entry, journal));
}

function kindOf(entry) {
  if (entry.dropped || entry.refused || entry.event === "refusal" || (entry.event === "retrieval" && !entry.admitted)) return "stopped";
  return { delivery: "message", tool_call: "tool", retrieval: "tool" }[entry.event] ?? "defence";
}
