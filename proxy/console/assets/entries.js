// The list of entries, with its filters and its search. The server does the finding.
"use strict";

const KINDS = { "": "All entries", message: "Messages", tool: "Tools and documents", stopped: "Stopped", defence: "Defence" };
const MARKS = { message: "→", stopped: "✕", tool: "⚙", defence: "◆", breach: "!" };
const NEAR_PIXELS = 300; // The next page is asked for this far from the end of the rows.
const TYPING_MS = 250;
const ROW_NAME_LENGTH = 26;

class EntriesPart {
  constructor(view) {
    Object.assign(this, { view, window: null, drawn: [], rows: new Map(), seq: null, following: true, problem: null });
    const choice = (label, options) => html("select", { "aria-label": label, onchange: () => this.refilter() },
      options.map(([value, text]) => html("option", { value }, text)));
    this.kind = choice("Kind of entry", Object.entries(KINDS));
    this.agent = choice("Entries about", [["", "Any agent"], ...view.state.agents.map((name) => [name, name])]);
    this.search = html("input", {
      type: "search", size: 12, placeholder: "Words, digest or #7", "aria-label": "Search the entries", spellcheck: "false", autocapitalize: "none",
      title: "Whole words, \"a phrase\", the start of a word*, a digest, a code such as not_granted, or an entry's number",
      oninput: () => {
        clearTimeout(this.typing);
        this.typing = setTimeout(() => this.refilter(), TYPING_MS);
      },
    });
    [this.kind.value, this.agent.value, this.search.value] = ["kind", "about", "search"].map((name) => view.place.get(name) ?? "");
    for (const select of [this.kind, this.agent]) select.selectedIndex = Math.max(0, select.selectedIndex);
    this.shortened = nameShortener(view.state.agents);
    this.heading = html("h2");
    this.notes = html("div", { class: "log-notes" });
    this.box = html("div", {
      class: "entries", role: "listbox", tabindex: 0, "aria-label": "Entries",
      onscroll: () => this.onScroll(), onkeydown: (event) => this.onKey(event),
    });
    this.node = html("section", { class: "card log", "aria-label": "Journal" },
      html("div", { class: "row" }, this.heading, html("div", { class: "filters" }, this.search, this.kind, this.agent)), this.box, this.notes);
    new ResizeObserver(() => this.window && this.draw()).observe(this.box);
  }

  // Shows what another part asks for, such as {search: digest} or {kind: "stopped", agent}.
  find({ kind = "", agent = "", search = "" }) {
    [this.kind.value, this.agent.value, this.search.value] = [kind, agent, search];
    this.refilter();
    this.box.focus();
  }

  refilter() {
    const [kind, agent, search] = [this.kind.value, this.agent.value, this.search.value.trim()];
    for (const [name, value] of Object.entries({ kind, about: agent, search })) this.view.remember(name, value);
    this.restart(String(new URLSearchParams(Object.entries({ kind, agent, search }).filter(([, value]) => value))));
    this.draw();
  }

  restart(filter = this.window.filter) {
    Object.assign(this, { window: new EntryWindow(this.view, filter, this.view.seq), problem: null, following: true });
  }

  // While the list is `following`, it keeps the entry shown in view. Scrolling away ends that.
  draw() {
    const { view } = this;
    if (!this.window) return this.refilter();
    const moved = view.live ? !this.live : view.seq !== this.seq;
    Object.assign(this, { seq: view.seq, live: view.live, following: this.following || moved });
    const { low, high } = this.window;
    const isFar = view.seq < low - 1 || view.seq > high + (view.live ? WINDOW_PAGE : 0);
    if (moved && isFar) this.restart();
    this.drawRows();
    this.drawNotes();
    this.fill();
  }

  // The next page that the rows in view call for, if any.
  wanted() {
    const { window, view, box } = this;
    if (!window.answered) return "older";
    if (box.clientHeight === 0) return null;
    const older = window.low > 0 && box.scrollTop < NEAR_PIXELS;
    const newer = window.high < view.last && (box.scrollHeight - box.scrollTop - box.clientHeight < NEAR_PIXELS || (this.following && view.live));
    // The two take turns, or a busy run would keep a search from ever going back.
    return older && (!newer || this.lastEnd === "newer") ? "older" : newer && "newer";
  }

  async fill() {
    const { window, view } = this;
    const end = !this.busy && !this.problem?.isFinal && !view.signal.aborted && this.wanted();
    if (!end) return;
    Object.assign(this, { busy: true, lastEnd: end });
    try {
      const isBehind = end === "older" ? await window.addOlder() : await window.addNewer();
      if (window === this.window) this.problem = null;
      if (window === this.window && isBehind && this.following && view.live) this.restart();
    } catch (error) {
      if (window === this.window) this.problem = { message: error.message, isFinal: error.status === 400 };
      this.drawNotes();
      if (error.status !== 400) await pause(POLL_MS);
    }
    this.busy = false;
    this.draw();
  }

  rowOf({ kind, sentence, entry, inContent }) {
    const { seq, at } = entry;
    const look = kind === "message" && !entry.edgeInForce ? "breach" : kind;
    return html("div", {
      id: `entry-${seq}`, role: "option", title: sentence, class: `entry ${look}`,
      // Not a click: in a live run, the row has moved on before the button comes up.
      onmousedown: (event) => event.button === 0 && this.view.moveTo(seq),
      onclick: () => this.view.parts.entry.node.scrollIntoView({ block: "nearest" }),
    },
    html("span", { class: "seq muted" }, String(seq)), html("time", { class: "muted", datetime: at }, clockOf(at)),
    html("span", { class: "sign", "aria-hidden": "true" }, MARKS[look]),
    html("span", { class: "words" }, visibleText(this.shortened(sentence)), inContent && [" ", badge("in its content")]));
  }

  // The rows of the last window stay until the new one has an answer, so that the list does not blink.
  drawRows() {
    const { window, box, view } = this;
    const items = this.problem?.isFinal ? [] : window.answered ? window.items : this.drawn;
    if (items.length !== this.drawn.length || items[0] !== this.drawn[0] || items.at(-1) !== this.drawn.at(-1)) this.replaceRows(items);
    for (const [{ entry }, row] of this.rows) {
      row.ariaSelected = entry.seq === view.seq;
      row.classList.toggle("later", entry.seq > view.seq);
    }
    const current = box.querySelector("[aria-selected=true]");
    if (current) box.setAttribute("aria-activedescendant", current.id);
    else box.removeAttribute("aria-activedescendant");
    box.ariaBusy = !window.answered && !this.problem;
    if (this.following && window.answered) this.reveal();
  }

  // What is in view stays where it is, whatever is added or dropped around it.
  replaceRows(items) {
    const { box } = this;
    const anchor = [...this.rows.values()].find((row) => row.offsetTop >= box.scrollTop);
    const offset = anchor?.offsetTop - box.scrollTop;
    this.rows = new Map(items.map((item) => [item, this.rows.get(item) ?? this.rowOf(item)]));
    this.drawn = items;
    box.style.setProperty("--digits", String(this.view.last).length);
    box.replaceChildren(...items.flatMap((item, i) => {
      const day = dateOf(item.entry.at);
      const isNewDay = i === 0 || day !== dateOf(items[i - 1].entry.at);
      return [...(isNewDay ? [html("div", { class: "day", "aria-hidden": "true" }, `${day} UTC`)] : []), this.rows.get(item)];
    }));
    if (anchor?.isConnected) box.scrollTop = anchor.offsetTop - offset;
    this.top = box.scrollTop;
  }

  // The place in the rows of the entry shown, or of the last one before it.
  get position() {
    return this.drawn.findLastIndex(({ entry }) => entry.seq <= this.view.seq);
  }

  reveal() {
    const { box } = this;
    const row = this.rows.get(this.drawn[Math.max(0, this.position)]);
    if (!row) return;
    const [least, most] = [row.offsetTop + row.offsetHeight - box.clientHeight, row.offsetTop - box.firstChild.offsetHeight];
    // A jump puts the row in the middle, with what came before and after it.
    const isJump = box.scrollTop < least - box.clientHeight / 2 || box.scrollTop > most + box.clientHeight / 2;
    box.scrollTop = isJump ? (least + most) / 2 : Math.min(most, Math.max(least + 1, box.scrollTop));
    this.top = box.scrollTop;
  }

  onScroll() {
    const { box, view, window } = this;
    if (box.scrollTop === this.top) return; // The list has scrolled itself.
    this.top = box.scrollTop;
    this.following = view.live && box.scrollHeight - box.scrollTop - box.clientHeight < 2 && window.high >= view.last - WINDOW_PAGE;
    this.drawNotes();
    this.fill();
  }

  onKey(event) {
    const step = { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10, End: Infinity, Home: -Infinity }[event.key];
    if (!step || this.drawn.length === 0) return;
    event.preventDefault();
    const { view, window, drawn, position } = this;
    const isBetween = drawn[position]?.entry.seq !== view.seq;
    const row = drawn[Math.max(0, Math.min(drawn.length - 1, position + step + (isBetween && step < 0)))];
    if (step === -Infinity && window.low > 0) view.moveTo(0);
    else view.moveTo(step === Infinity && window.high < view.last ? view.last : row.entry.seq);
  }

  drawNotes() {
    const { view, window, problem } = this;
    const { filter, items, low, high, answered } = window;
    // A list that keeps up with a live run is whole, though the newest entries are on their way.
    const isWhole = low === 0 && (high >= view.last || (view.live && this.following && answered && high >= view.last - WINDOW_PAGE));
    const all = counted(view.last + 1, "entry", "entries");
    show(this.heading, !filter || !answered ? all : `${isWhole ? "" : "At least "}${figure(items.length)} of ${all}`);
    const looked = `entries ${figure(low)} to ${figure(high)}`;
    const progress = !answered ? "Searching…" : this.wanted() ? `Searching… Done with ${looked}.` : `These are from ${looked}. Scroll to look further.`;
    showOrHide(this.notes,
      problem && html("p", { class: "notice bad", role: "alert" }, `${problem.isFinal ? "" : "The list may be behind. "}${problem.message}`),
      filter !== "" && !problem && html("p", { class: "muted", role: "status" }, !isWhole ? progress : items.length === 0 && "No entry matches.",
        this.search.value.trim() !== "" && ` ${searchScope(view, this.search.value.trim(), isWhole && items.length === 0)}`),
      throttledNote(view, this.agent.value),
      !this.following && view.live && html("button", { id: "newest", class: "newest", onclick: () => this.refilter() }, "↓ Newest"));
  }
}

// What a search did not look at, or how else it could be meant.
function searchScope({ state, mayAct, last }, search, isEmpty) {
  if (/^#?\d+$/.test(search) && (search[0] === "#" || Number(search) <= last)) return "To find a number in the text, put it in quotes.";
  if (/^sha256:\S*$/.test(search)) return "";
  const hint = isEmpty && !/["*]/.test(search) ? "Words match whole, unless they end in *. " : "";
  if (!state.keep) return `${hint}This run keeps no content, so what was said is not searched.`;
  if (!mayAct) return `${hint}An auditor’s search leaves out what was said.`;
  return hint + (isEmpty ? "Content that has expired, was erased or was not kept cannot be found." : "");
}

// Past its ration, an agent's refused attempts get no entries.
function throttledNote({ state }, agent) {
  const counts = Object.entries(state.throttled).filter(([name]) => !agent || name === agent).sort((a, b) => b[1] - a[1]);
  const total = counts.reduce((sum, [, count]) => sum + count, 0);
  const who = listed(counts.map(([name, count]) => (counts.length > 1 ? `${name} (${figure(count)})` : name)), 3);
  return total > 0 && html("p", { class: "notice" }, `${counted(total, "more attempt")} by ${who}: refused and counted, but not journaled.`);
}

// Gives a function that shortens the long names in a sentence, so that a row has room for its verb.
function nameShortener(agents) {
  const short = new Map(agents.map((name) => [name, shorten(name, ROW_NAME_LENGTH, agents)]));
  const long = agents.filter((name) => short.get(name) !== name).sort((a, b) => b.length - a.length);
  const pattern = new RegExp(long.map((name) => name.replace(/[^\w]/g, "\\$&")).join("|"), "g");
  return (sentence) => (long.length > 0 ? sentence.replace(pattern, (name) => short.get(name)) : sentence);
}
