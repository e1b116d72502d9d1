// The trust of the agents that have intents, and the swarms among them.
"use strict";

const MOST_TRUST_ROWS = 8;
const MOST_SWARMS = 5;

class TrustPart {
  constructor(view) {
    Object.assign(this, { view, standings: [], node: html("div") });
  }

  async refresh() {
    if (this.view.state.intents.length > 0) this.standings = (await this.view.get("/trust")).trust;
  }

  row(trust) {
    const { view } = this;
    return html("tr", {},
      html("td", {}, agentButton(view, "trust", trust.agent)), html("td", {}, trust.e_trust?.toFixed(1) ?? "–"),
      html("td", {}, trust.contract_status === "bound"
        ? badge(trust.tier ?? "bound", { observer: "warn", hibernation: "bad" }[trust.tier])
        : badge(trust.contract_status.replace("composite_", ""), "bad")),
      html("td", {}, `${Math.round(trust.compliance_rate * 100)}%`));
  }

  // An agent whose contract is not in force comes first, and then the least trusted.
  draw() {
    const rank = (trust) => (trust.contract_status === "bound" ? trust.e_trust ?? 101 : -1);
    const rows = this.standings.toSorted((a, b) => rank(a) - rank(b)).map((trust) => this.row(trust));
    showOrHide(this.node, rows.length > 0 && card("Trust",
      folded("more-trust", rows, MOST_TRUST_ROWS, (some) => table(["Agent", "Trust", "Standing", "In scope"], some))));
  }
}

class SwarmsPart {
  constructor(view) {
    Object.assign(this, { view, swarms: [], node: html("div") });
  }

  async refresh() {
    const known = this.swarms;
    if (this.view.state.intents.length > 0) this.swarms = known.concat((await this.view.get(`/swarms?after=${known.length - 1}`)).records);
  }

  draw() {
    if (this.drawn === this.swarms.length) return;
    this.drawn = this.swarms.length;
    const tones = { authorized: "good", uncertain: "warn", denied: "bad" };
    const items = this.swarms.toReversed().map((swarm) =>
      html("li", {}, badge(swarm.governance_outcome, tones[swarm.governance_outcome]), ` ${listed(swarm.bound_agent_set)} `,
        html("span", { class: "muted" }, `meet ${swarm.binding_evidence.criteria_met.length} of 5 criteria`)));
    showOrHide(this.node, items.length > 0 && card("Swarms", folded("more-swarms", items, MOST_SWARMS, (some) => html("ul", { class: "plain" }, some))));
  }
}
