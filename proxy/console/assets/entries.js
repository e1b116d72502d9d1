// The list of entries, with its filters. Only the rows in view exist as elements.
"use strict";

const ROW_PIXELS = 28;
const MOST_PIXELS = 8e6; // Browsers cap an element's height, so a longer list is scaled to this.
const KINDS = { "": "All entries", message: "Messages", stopped: "Stopped", tool: "Tools and documents", defence: "Defence" };
const MARKS = { message: "→", stopped: "✕", tool: "⚙", defence: "◆" };

class EntryList {
  constructor(journal, onPick) {
    Object.assign(this, { journal, onPick, rows: [], filtered: 0, seq: 0 });
    const refilter = () => {
      Object.assign(this, { rows: [], filtered: 0 });
      this.update(this.seq, true);
    };
    const choice = (label, options) => html("select", { "aria-label": label, onchange: refilter },
      options.map(([value, text]) => html("option", { value }, text)));
    this.kind = choice("Kind of entry", Object.entries(KINDS));
    this.agent = choice("Entries about", [["", "Any agent"], ...journal.agents.map((name) => [name, name])]);
    this.search = html("input", { type: "search", size: 12, placeholder: "Search", "aria-label": "Search the entries", oninput: refilter });
    this.heading = html("h2");
    this.sheet = html("div", { role: "presentation" });
    this.box = html("div", {
      class: "entries", role: "listbox", tabindex: 0, "aria-label": "Entries",
      onscroll: () => this.draw(), onkeydown: (event) => this.onKey(event),
    }, this.sheet);
    this.node = html("section", { class: "card log" },
      html("div", { class: "row" }, this.heading, html("div", { class: "filters" }, this.kind, this.agent, this.search)), this.box);
    new ResizeObserver(() => this.update(this.seq, true)).observe(this.box);
  }

  filter() {
    const [kind, agent, words] = [this.kind.value, this.agent.value, this.search.value.toLowerCase()];
    const concerns = (e) => [e.sender, e.receiver, e.agent].includes(agent) ||
      [...(e.removed ?? []), ...(e.added ?? [])].some((edge) => edge.includes(agent));
    for (; this.filtered <= this.journal.last; this.filtered++) {
      const entry = this.journal.entries[this.filtered];
      if ((!kind || entry.kind === kind) && (!agent || concerns(entry)) &&
          (!words || entry.sentence.toLowerCase().includes(words))) this.rows.push(entry.seq);
    }
  }

  get position() {
    return this.rows.findLastIndex((seq) => seq <= this.seq);
  }

  // Pixels of list for each pixel scrolled.
  get scale() {
    const [full, view] = [this.rows.length * ROW_PIXELS, this.box.clientHeight];
    return full > MOST_PIXELS ? (full - view) / (MOST_PIXELS - view) : 1;
  }

  // A list that was scrolled back stays there, however many entries arrive.
  update(seq, reveal) {
    const { scrollTop, scrollHeight, clientHeight } = this.box;
    reveal ||= seq !== this.seq && scrollHeight - scrollTop - clientHeight < ROW_PIXELS;
    this.seq = seq;
    this.filter();
    const all = this.journal.entries.length;
    show(this.heading, this.rows.length < all ? `${figure(this.rows.length)} of ${figure(all)} entries` : counted(all, "entry", "entries"));
    this.sheet.style.height = `${Math.min(MOST_PIXELS, this.rows.length * ROW_PIXELS)}px`;
    if (reveal) {
      const top = this.position * ROW_PIXELS;
      const lowest = top + ROW_PIXELS - this.box.clientHeight;
      this.box.scrollTop = Math.min(top, Math.max(lowest, this.box.scrollTop * this.scale)) / this.scale;
    }
    this.draw();
  }

  draw() {
    const top = this.box.scrollTop * this.scale;
    const first = Math.floor(top / ROW_PIXELS);
    const rows = this.rows.slice(first, first + Math.ceil(this.box.clientHeight / ROW_PIXELS) + 1);
    show(this.sheet, rows.map((seq, i) => {
      const entry = this.journal.entries[seq];
      const { kind, sentence } = entry;
      const row = html("div", {
        id: `entry-${seq}`, role: "option", title: sentence, class: `entry ${kind}${seq > this.seq ? " later" : ""}`,
        "aria-selected": String(seq === this.seq), "aria-posinset": first + i + 1, "aria-setsize": this.rows.length,
        // Not a click: in a live run, the row has moved on before the button comes up.
        onmousedown: (event) => event.button === 0 && this.pick(event, seq),
      },
      html("span", { class: "muted" }, String(seq)), html("time", { class: "muted", datetime: entry.at }, entry.at.slice(11, 19)),
      html("span", { "aria-hidden": "true" }, MARKS[kind]), html("span", {}, sentence));
      row.style.top = `${Math.round(this.box.scrollTop - top + (first + i) * ROW_PIXELS)}px`;
      return row;
    }));
    this.box.setAttribute("aria-activedescendant", rows.includes(this.seq) ? `entry-${this.seq}` : "");
  }

  pick(event, seq) {
    event.preventDefault(); // The row is about to be replaced, and could pass no focus to the list.
    this.box.focus({ preventScroll: true });
    this.onPick(seq);
  }

  onKey(event) {
    const step = { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10, End: Infinity, Home: -Infinity }[event.key];
    if (!step || this.rows.length === 0) return;
    event.preventDefault();
    this.onPick(this.rows[Math.max(0, Math.min(this.rows.length - 1, this.position + step))]);
  }
}

class EntriesPart {
  constructor(view) {
    this.view = view;
    this.list = new EntryList(view.journal, (seq) => view.moveTo(seq));
    this.node = this.list.node;
  }

  draw() {
    const { seq, live } = this.view;
    this.list.update(seq, live !== this.live || (!live && seq !== this.list.seq));
    this.live = live;
  }
}
