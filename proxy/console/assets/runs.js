// The list of runs, with those that need a person first. The server ranks, counts and pages it.
"use strict";

const PAGE_RUNS = 50;

// What a summary counts, the most pressing first. `time` is the member that says when it last happened.
const CONCERNS = {
  outages: { group: "Outages", tone: "bad", words: (count) => counted(count, "outage") },
  holds: { group: "Holds", tone: "bad", words: (count) => counted(count, "hold") },
  isolated: { group: "Isolations", tone: "bad", words: (count) => `${figure(count)} isolated` },
  suspended: { group: "Suspensions", tone: "bad", words: (count) => `${figure(count)} suspended` },
  breaches: { group: "Over no edge", tone: "bad", words: (count) => `${figure(count)} delivered over no edge`, time: "lastBreachAt" },
  refusals: { group: "Stopped calls", tone: "bad", words: (count) => `${counted(count, "call")} stopped`, time: "lastRefusalAt" },
  exposed: { group: "Exposure", tone: "warn", words: (count) => `${figure(count)} exposed` },
};

const RUN_GROUPS = {
  all: "All",
  ...Object.fromEntries(Object.entries(CONCERNS).map(([concern, { group }]) => [concern, group])),
  unknown: "Not checked", quiet: "Quiet", sealed: "Sealed",
};

class RunList {
  constructor(root, place, signal) {
    Object.assign(this, {
      root, signal, address: new Address(place, signal),
      search: place.get("search") ?? "", only: Object.hasOwn(RUN_GROUPS, place.get("only")) ? place.get("only") : "all",
      cursors: [], // The `after` of each page up to this one, less the first.
      page: null, heardAt: 0, trouble: null, asked: 0, headline: html("p", { class: "headline", role: "status" }), body: html("div", { class: "stack" }),
    });
    const oninput = (event) => this.narrow({ search: event.target.value.trim() });
    this.node = html("section", { class: "card stack wide runs", "aria-label": "Runs" },
      html("div", { class: "row apart" }, this.headline,
        html("input", { type: "search", placeholder: "Search by name", "aria-label": "Search the runs", value: this.search, oninput })),
      this.body);
  }

  narrow(choice) {
    Object.assign(this, choice, { cursors: [] });
    this.address.set("search", this.search);
    this.address.set("only", this.only === "all" ? null : this.only);
    this.refresh();
  }

  turnPage(cursors) {
    this.cursors = cursors;
    this.refresh().then(() => scrollTo(0, 0));
  }

  // Only the answer to the latest question is shown.
  async read() {
    const { search, only, cursors } = this;
    const turn = ++this.asked;
    const query = new URLSearchParams({ order: "attention", limit: PAGE_RUNS, search, only, after: cursors.at(-1) ?? "" });
    const page = await api.get(`/runs?${query}`, this.signal);
    if (turn === this.asked) Object.assign(this, { page: { ...page, search, only, cursors }, heardAt: Date.now(), trouble: null });
  }

  // A slow answer is still waited for, since asking again would only add to the server's work.
  async refresh() {
    const silence = setTimeout(() => this.fallBehind("Cordon does not answer."), STALE_MS);
    try {
      await this.read();
      this.draw();
    } catch (error) {
      if (error instanceof Problem && error.status !== 401) this.fallBehind(error.message);
      else report(error);
    } finally {
      clearTimeout(silence);
    }
  }

  fallBehind(trouble) {
    this.trouble = trouble;
    this.draw();
  }

  async follow() {
    this.draw();
    for (await pause(POLL_MS); !this.signal.aborted; await pause(POLL_MS)) await this.refresh();
  }

  draw() {
    if (this.signal.aborted) return;
    const { counts, search } = this.page;
    const stale = this.trouble !== null;
    const shown = counts.all === 0 && !search && !this.node.contains(document.activeElement) ? (this.firstRun ??= firstRun()) : this.node;
    if (!shown.isConnected) this.root.replaceChildren(shown);
    document.title = `${stale ? "Not current · " : counts.attention > 0 ? `(${figure(counts.attention)}) ` : ""}Runs · Cordon`;
    show(document.getElementById("title"), html("h1", {}, "Runs"), stale ? badge("Not current", "bad") : badge("● Live"));
    showStale(stale, this.heardAt, this.trouble);
    this.node.classList.toggle("stale", stale);
    this.drawHeadline(stale);
    show(this.body, this.groups(), this.page.runs.length > 0 && this.table(), this.pager());
  }

  // It is green only for a current answer about every run, in which each has been checked.
  drawHeadline(stale) {
    const { counts, search } = this.page;
    const { all, attention, unknown } = counts;
    const noun = search ? "matching run" : "run";
    const among = ` of ${counted(all, noun)}`;
    const pressing = Object.keys(CONCERNS).find((concern) => counts[concern] > 0);
    const tone = CONCERNS[pressing]?.tone ?? (unknown > 0 ? "warn" : !search && !stale && "good");
    this.headline.className = `headline ${tone || ""}`;
    show(this.headline, [
      stale && "When last heard:",
      attention > 0 && `${figure(attention)}${among} ${attention === 1 ? "needs" : "need"} attention.`,
      unknown > 0 && `${figure(unknown)}${attention > 0 ? "" : among} ${unknown === 1 ? "is" : "are"} not checked yet.`,
      attention + unknown === 0 && (all > 0 ? `No ${noun} needs attention.` : `There is no ${noun}.`),
    ].filter(Boolean).join(" "));
  }

  groups() {
    const { counts, only } = this.page;
    return html("div", { class: "row groups", role: "group", "aria-label": "Show only" },
      Object.entries(RUN_GROUPS).filter(([group]) => counts[group] > 0 || group === only || group === "all").map(([group, name]) =>
        html("button", { id: `only-${group}`, "aria-pressed": String(group === only), onclick: () => this.narrow({ only: group }) },
          name, " ", html("strong", {}, figure(counts[group])))));
  }

  // A count that needs no attention, such as an old refusal, is still told, in grey.
  state({ sealed, summary }) {
    if (!summary) return sealed ? [badge("Sealed", "plain"), html("span", { class: "muted" }, "Open it to see how it ended")] : badge("Not checked yet", "warn");
    const told = (concern) => {
      const { words, time } = CONCERNS[concern];
      return `${words(summary[concern])}${time ? `, ${this.ago(summary[time])}` : ""}`;
    };
    const past = Object.keys(CONCERNS).filter((concern) => summary[concern] > 0 && !summary.attention.includes(concern));
    return [
      sealed ? badge(summary.rolledOver ? "Rolled over" : "Sealed", "plain") : summary.attention.length === 0 && badge("Quiet", "good"),
      summary.attention.map((concern) => badge(told(concern), CONCERNS[concern].tone)),
      past.length > 0 && html("span", { class: "muted" }, past.map(told).join(" · ")),
    ];
  }

  ago(at) {
    const seconds = (this.heardAt - Date.parse(at)) / 1000;
    return seconds < 10 ? "just now" : `${duration(seconds)} ago`;
  }

  table() {
    const tone = ({ sealed, summary }) => (summary ? CONCERNS[summary.attention[0]]?.tone : !sealed && "warn");
    return table(["Run", "State", "Entries", "Made"], this.page.runs.map((run) => html("tr", { class: tone(run) },
      html("td", {}, html("a", { id: `run-${run.runId}`, href: linkTo(run.runId) }, run.alias ?? run.runId),
        run.alias && run.alias !== run.runId && html("span", { class: "muted id" }, ` ${run.runId}`)),
      html("td", {}, html("div", { class: "row" }, this.state(run))),
      html("td", {}, figure(run.entries), html("span", { class: "unit" }, run.entries === 1 ? " entry" : " entries")),
      html("td", {}, html("time", { datetime: run.createdAt }, momentOf(run.createdAt))))));
  }

  pager() {
    const { runs, skipped, next, counts, only, cursors } = this.page;
    const button = (id, text, to) => html("button", { id, disabled: !to(), onclick: () => this.turnPage(to()) }, text);
    const range = runs.length > 0 ? `${figure(skipped + 1)} to ${figure(skipped + runs.length)} of ${figure(counts[only])}` : "No run is here now.";
    if (cursors.length === 0 && next === null) return runs.length === 0 && counts.all > 0 && html("p", { class: "muted" }, range);
    return html("nav", { class: "row apart", "aria-label": "Pages" }, html("span", { class: "muted" }, range), html("div", { class: "row" },
      button("previous-runs", "Previous", () => this.page.cursors.length > 0 && this.page.cursors.slice(0, -1)),
      button("next-runs", "Next", () => this.page.next && [...this.page.cursors, this.page.next])));
  }
}

async function showRuns(root, place, signal) {
  const list = new RunList(root, place, signal);
  await list.read();
  list.follow();
}
