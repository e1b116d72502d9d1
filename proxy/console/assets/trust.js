// The trust of the agents that have intents, and the swarms among them.
"use strict";

function trustPanel(standings) {
  const rows = standings.sort((a, b) => (a.e_trust ?? 101) - (b.e_trust ?? 101)).map((trust) => html("tr", {},
    html("td", {}, trust.agent), html("td", {}, trust.e_trust?.toFixed(1) ?? "–"),
    html("td", {}, trust.contract_status === "bound"
      ? badge(trust.tier ?? "bound", { observer: "warn", hibernation: "bad" }[trust.tier])
      : badge(trust.contract_status.replace("composite_", ""), "bad")),
    html("td", {}, `${Math.round(trust.compliance_rate * 100)}%`)));
  return rows.length > 0 && card("Trust", table(["Agent", "Trust", "Standing", "In scope"], rows));
}

function swarmsPanel(swarms) {
  const tones = { authorized: "good", uncertain: "warn", denied: "bad" };
  return swarms.length > 0 && card("Swarms", html("ul", { class: "plain" }, swarms.slice(-5).reverse().map((swarm) =>
    html("li", {}, badge(swarm.governance_outcome, tones[swarm.governance_outcome]), ` ${listed(swarm.bound_agent_set)} `,
      html("span", { class: "muted" }, `meet ${swarm.binding_evidence.criteria_met.length} of 5 criteria`)))));
}

class TrustPart {
  constructor(view) {
    this.view = view;
    this.node = html("div");
  }

  async refresh() {
    // A browser cannot put "." or ".." in a path.
    this.standings = await Promise.all(this.view.state.intents.filter((agent) => !/^\.\.?$/.test(agent)).map((agent) => this.view.get(`/trust/${encodeURIComponent(agent)}`)));
  }

  draw() {
    showOrHide(this.node, trustPanel(this.standings));
  }
}

class SwarmsPart {
  constructor(view) {
    this.view = view;
    this.node = html("div");
  }

  async refresh() {
    const known = this.swarms ?? [];
    this.swarms = this.view.state.intents.length > 0 ? known.concat((await this.view.get(`/swarms?after=${known.length - 1}`)).records) : [];
  }

  draw() {
    showOrHide(this.node, swarmsPanel(this.swarms));
  }
}
