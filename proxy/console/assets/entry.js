// The card of the entry that is shown: what was said, where else it appears, and on what grounds.
"use strict";

// How far on each side of an entry its digest is looked for unasked. Either takes one request.
const NEAR_ENTRIES = { live: 500, past: 20000 };
const MOST_CARRIERS = 12;
const MOST_LISTED = 6;
const CARD_NAME_LENGTH = 20;
const SHORT_DIGEST = "sha256:".length + 12;

class EntryPart {
  constructor(view) {
    Object.assign(this, { view, item: new Question(view), content: new Question(view), carriers: new Question(view), wantsLarge: null, shown: null });
    this.node = html("div", { class: "entry-place" });
  }

  // A result may come after its call, and content may expire or be erased.
  async refresh() {
    if (this.view.state.keep) this.item.again();
  }

  // The answer to this very question, or null.
  answerTo(question, subpath) {
    question.ask(subpath);
    return subpath !== null && question.current ? question.answer : null;
  }

  askAbout(item) {
    const { view } = this;
    const { entry: { seq, bodyDigest, documentDigest }, parts } = item;
    const kept = parts.filter(({ state }) => state === "kept");
    const bytes = kept.reduce((sum, part) => sum + part.bytes, 0);
    const isLarge = view.mayAct && bytes > UNASKED_BYTES && this.wantsLarge !== seq;
    const isReadable = view.mayAct && kept.length > 0 && !isLarge;
    const digest = bodyDigest ?? documentDigest;
    const near = NEAR_ENTRIES[view.live ? "live" : "past"];
    const [from, to] = [Math.max(0, seq - near), seq + near];
    const isStill = !view.parts.time.playing;
    if (seq === this.shown?.item.entry.seq && kept.length !== this.shown.keptCount) this.content.again();
    const content = this.answerTo(this.content, isReadable && isStill ? `/entries/${seq}/content?verbatim=true` : null);
    const carriers = this.answerTo(this.carriers, digest && isStill ? `/timeline?search=${digest}&after=${from - 1}&before=${to + 1}&limit=${MOST_CARRIERS + 1}` : null);
    if (content) content.sections ??= sectionsOf(content);
    return { item, keptCount: kept.length, bytes, isLarge, isReadable, content, digest, carriers, from, to };
  }

  get isWaiting() {
    return [this.content, this.carriers].some((question) => question.wanted !== null && !question.current && !question.problem);
  }

  // In a busy run the card moves from one whole answer to the next, so that it does not flicker.
  draw() {
    const { view } = this;
    if (!view.live || !this.isWaiting) this.item.ask(`/timeline/${view.seq}`);
    const about = this.item.answer && this.askAbout(this.item.answer);
    if (!view.live || !this.isWaiting || !this.shown || this.shown.item === about.item) this.shown = about;
    if (this.shown && !(this.item.problem && this.shown.item.entry.seq !== view.seq)) show(this.node, this.cardOf(this.shown));
    else show(this.node, card(`Entry ${view.seq}`, html("p", { class: "muted" }, this.item.problem ?? "Reading…")));
  }

  cardOf(about) {
    const { view } = this;
    const { entry, sentence, codes } = about.item;
    const short = (name) => shorten(name, CARD_NAME_LENGTH, view.state.agents);
    const actor = entry.sender ?? entry.agent;
    return html("section", { class: "card stack entry-card", "aria-label": `Entry ${entry.seq}`, tabindex: 0 },
      html("div", { class: "row apart" }, html("h2", {}, `Entry ${entry.seq}`), html("time", { class: "muted", datetime: entry.at }, momentOf(entry.at))),
      html("p", {}, visibleText(sentence)),
      actor !== undefined && !view.parts.time.playing && html("div", { class: "row" },
        actionButton(view, `trace-back-${entry.seq}`, "Trace back", "link", () => view.parts.trace.back(actor, entry.seq)),
        actionButton(view, `trace-${entry.seq}`, `Trace ${short(actor)} from here`, "link", () => view.traceFrom(actor, entry.seq))),
      this.said(about), about.digest && this.carriersOf(about), actOf(view, entry.seq),
      estimatesOf(entry, short), edgesOf(entry.seq, "Cut", about.item.removed, short), edgesOf(entry.seq, "Opened", about.item.added, short),
      html("dl", { class: "facts" },
        html("dt", {}, "Codes"), html("dd", {}, codes.map((code) => [this.finder(`code-${code}`, code), " "])),
        digestsOf(about.item).map(([title, digest], i) => [html("dt", {}, title), html("dd", {}, this.finder(`digest-${entry.seq}-${i}`, digest))])));
  }

  // A code or a digest, which searches the list for itself.
  finder(id, search, text = html("code", {}, search.startsWith("sha256:") ? `${search.slice(0, SHORT_DIGEST)}…` : search)) {
    return linkButton(id, text, () => this.view.parts.entries.find({ search }), { title: `Search for ${search}` });
  }

  said({ item, bytes, isLarge, isReadable, content }) {
    const { view } = this;
    const { seq } = item.entry;
    const missing = missingContent(view, item) ?? (content?.incomplete && "Some of its content is missing.");
    const reader = (id, text) => linkButton(`read-${seq}-${id}`, text, () => openReader(view, seq, this.shown.content.sections));
    const fetchLarge = () => {
      this.wantsLarge = seq;
      view.moveTo(seq);
    };
    return [
      content?.sections.map((section, i) => showSection(section, CARD_CHARACTERS, (left) => reader(i, `Read all: ${counted(left, "more character")}`))),
      isReadable && !content && !view.parts.time.playing && html("p", { class: "muted" }, this.content.problem ? `Its content cannot be read: ${this.content.problem}` : "Reading its content…"),
      isLarge && html("p", {}, `Its content is large: ${byteSize(bytes)}. `, linkButton(`fetch-${seq}`, "Show it", fetchLarge)),
      missing && html("p", { class: "muted" }, missing),
    ];
  }

  carriersOf({ item: { entry }, digest, carriers, from, to }) {
    const { view } = this;
    if (!carriers) return this.carriers.problem && html("p", { class: "muted" }, `Its digest cannot be looked for: ${this.carriers.problem}`);
    const others = carriers.timeline.filter((other) => other.entry.seq !== entry.seq);
    const end = carriers.next ?? Math.min(to, carriers.entries - 1);
    const isWhole = from === 0 && end >= view.last;
    const what = entry.bodyDigest ? "message" : "document";
    const links = others.map(({ entry: { seq }, sentence }, i) =>
      [i > 0 && ", ", linkButton(`carrier-${seq}`, `entry\u00a0${seq}`, () => view.moveTo(seq), { title: sentence })]);
    return html("p", {},
      others.length > 0 ? [`The same ${what} is in `, links, ". "] : `No other entry has the same ${what}. `,
      !isWhole && [html("span", { class: "muted" }, `Only entries ${figure(from)} to ${figure(end)} were looked at. `), this.finder(`carriers-${entry.seq}`, digest, "Search them all")]);
  }
}

// [title, digest] for each that the entry carries, and for the entry itself.
function digestsOf({ entry, parts, digest }) {
  const titles = { bodyDigest: "Message", documentDigest: "Document", configBefore: "Settings before", configAfter: "Settings after", grantChainDigest: "Grant", ruleDigest: "Rule" };
  return [
    ...Object.entries(titles).filter(([member]) => entry[member]).map(([member, title]) => [title, entry[member]]),
    ...parts.filter(({ part }) => part !== "body" && part !== "event").map((part) => [PART_TITLES[part.part], part.digest]),
    ...(entry.evidence ?? []).map((cited) => ["Evidence", cited]),
    ["This entry", digest],
  ];
}

// The journal holds only the start of a long reason, and none for a decision. The act has it whole.
function actOf(view, seq) {
  const act = view.parts.acts.acts?.find((each) => each.hasEntry && each.seq === seq && each.reason !== null);
  return act && html("div", { class: "section" }, html("h3", {}, "Reason", act.authority !== null && [" given by ", html("bdi", {}, visibleText(act.authority)), act.verified && [", verified as the subject ", html("bdi", {}, visibleText(act.subject))]].flat()),
    html("p", { class: "lines", dir: "auto" }, visibleText(act.reason)));
}

function estimatesOf({ seq, riskEstimates, detectorInputs }, short) {
  if (!riskEstimates) return null;
  const estimates = Object.entries(riskEstimates).sort((a, b) => b[1] - a[1]);
  const row = ([agent, risk]) => html("li", {}, html("span", { title: agent }, short(agent)),
    html("meter", { value: risk, max: Math.max(1, estimates[0][1]), "aria-hidden": "true" }), html("span", {}, risk.replace(/0{1,4}$/, "")));
  return html("div", { class: "section" }, html("h3", {}, "Risk estimates"),
    folded(`estimates-${seq}`, estimates, MOST_LISTED, (some) => html("ul", { class: "estimates" }, some.map(row))),
    html("p", { class: "muted" }, `The detector says that it saw: ${detectorInputs.join(", ") || "nothing"}.`));
}

function edgesOf(seq, verb, edges, short) {
  return edges?.length > 0 && html("div", { class: "section" }, html("h3", {}, `${verb} ${counted(edges.length, "edge")}`),
    folded(`${verb}-${seq}`, edges, MOST_LISTED, (some) => html("p", { class: "lines" }, some.map(([from, to]) => `${short(from)} → ${short(to)}`).join("\n"))));
}
