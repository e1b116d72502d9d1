// The dialog in which a person reads the preview of an act, and then does it.
"use strict";

const MOST_TRIES = 3;

function openDialog(view, title, ...content) {
  const dialog = html("dialog", { "aria-label": title, onclose: () => dialog.remove() }, content);
  view.signal.addEventListener("abort", () => dialog.close(), { once: true });
  document.querySelector("dialog[open]")?.close();
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

// Tells of an outcome that the page itself would not show.
function inform(view, title, ...content) {
  openDialog(view, title, html("form", { method: "dialog" }, html("h1", {}, title), html("div", { class: "stack" }, content),
    html("div", { class: "row buttons" }, html("button", { class: "primary" }, "Close"))));
}

const sameWords = (a, b) => a.next === b.next && JSON.stringify(a.lines) === JSON.stringify(b.lines);

// The preview is asked for again at each poll, and once more just before the act. If its words have
// changed, the act waits until the person says that they have read them. What they typed stays.
//
// `query` is what follows R/previews/. `stepOf(next)` describes the step that a preview leads to:
//   verb, tone  its button
//   fields      optional: makes its own inputs
//   unsigned    whether the name and the reason may be left out
//   goesOn      whether the dialog stays open for a further step
//   post(form, preview)  does it; `preview.unchanged` are headers that refuse it if the graph has changed
class ActDialog {
  static async open(view, title, query, stepOf) {
    const dialog = new ActDialog(view, query, stepOf);
    await dialog.refresh();
    if (!view.signal.aborted) dialog.keepOpen(title);
  }

  constructor(view, query, stepOf) {
    Object.assign(this, { view, query, stepOf, preview: null, seen: null, failure: null, lapse: null, busy: false, asked: 0 });
    this.reading = html("div", { class: "stack" });
    this.inputs = html("div", { class: "stack" });
    this.notices = html("div", { class: "stack", role: "alert" });
    const verifiedName = sessionStorage.getItem("verifiedName");
    this.signature = html("div", { class: "signature" },
      verifiedName ? field("Your name, verified by your token", "authority", { dir: "auto", value: verifiedName, readonly: true })
        : field("Your name, for the record", "authority", { dir: "auto", value: sessionStorage.getItem("authority") }),
      field("Reason", "reason", { dir: "auto" }));
    this.cancel = html("button", { type: "button", onclick: () => this.node.close() });
    // The second click of a double click would fall on the next step.
    this.submit = html("button", { onclick: (event) => event.detail > 1 && event.preventDefault() });
  }

  async keepOpen(title) {
    const onsubmit = (event) => {
      event.preventDefault();
      this.act(Object.fromEntries(new FormData(event.target)));
    };
    this.draw();
    this.node = openDialog(this.view, title, html("form", { onsubmit }, html("h1", {}, title), this.reading, this.inputs, this.signature, this.notices,
      html("div", { class: "row buttons" }, this.cancel, this.submit)));
    this.focus({ fromTop: true });
    for (await pause(POLL_MS); this.node.open; await pause(POLL_MS)) {
      if (this.busy) continue;
      this.lapse = await this.refresh().then(() => null, (error) => error);
      this.draw();
    }
  }

  // With nothing left to fill in, a second Enter must cancel. A long preview is read from its top.
  focus({ fromTop = false } = {}) {
    (this.node.querySelector("input:invalid") ?? this.cancel).focus({ preventScroll: fromTop });
    if (fromTop) this.node.firstChild.scrollTop = 0;
  }

  async refresh() {
    const turn = ++this.asked;
    const response = await api.request("GET", `${this.view.path}/previews/${this.query}`, { signal: this.view.signal });
    const preview = { ...(await response.json().catch(unreachable)), unchanged: { "If-Match": response.headers.get("ETag") } };
    if (turn === this.asked) this.preview = preview;
    this.seen ??= this.preview;
  }

  // False if the preview is no longer the one that the person has seen.
  async post(step, form) {
    for (let tries = 1; ; tries++) {
      await this.refresh();
      if (!sameWords(this.preview, this.seen)) return false;
      try {
        await step.post(form, this.preview);
        return true;
      } catch (error) {
        if (error.status !== 412 || tries === MOST_TRIES) throw error;
      }
    }
  }

  async act(form) {
    const { step, view } = this;
    if (this.submit.disabled) return;
    Object.assign(this, { busy: true, failure: null, lapse: null });
    this.draw();
    sessionStorage.setItem("authority", form.authority);
    try {
      if (await this.post(step, form)) {
        view.attempt(() => view.refresh());
        if (!step.goesOn) return this.node.close();
        await this.refresh();
        this.seen = this.preview;
        this.drawn = undefined;
      }
    } catch (error) {
      this.failure = error.status === 412 ? "The graph keeps changing, so nothing was done. Try again." : error.message;
    }
    this.busy = false;
    this.draw();
    this.focus();
  }

  acknowledge() {
    this.seen = this.preview;
    this.draw();
    this.focus();
  }

  drawStep(next) {
    this.drawn = next;
    this.step = next === null ? null : this.stepOf(next);
    this.inputs.replaceChildren(...(this.step?.fields?.() ?? []));
    this.inputs.hidden = !this.inputs.hasChildNodes();
    this.signature.hidden = this.submit.hidden = next === null;
    for (const input of this.signature.querySelectorAll("input")) input.required = next !== null && !this.step.unsigned;
    Object.assign(this.submit, { textContent: this.step?.verb ?? "", className: this.step?.tone ?? "primary" });
    this.cancel.textContent = next === null ? "Close" : "Cancel";
  }

  draw() {
    const { preview, seen, lapse } = this;
    const changed = !sameWords(preview, seen);
    const problem = this.failure ?? (lapse && `This is no longer current: ${lapse.message}`);
    if (preview.next !== this.drawn) this.drawStep(preview.next);
    show(this.reading, showLines(preview.lines, ({ text }) => !seen.lines.some((line) => line.text === text)));
    showOrHide(this.notices, problem && html("p", { class: "notice bad" }, problem),
      changed && html("p", { class: "notice row apart" }, "This has changed since you read it.",
        html("button", { id: "acknowledge", type: "button", onclick: () => this.acknowledge() }, "I have read it again")));
    this.submit.disabled = this.busy || changed || preview.next === null || Boolean(lapse && !lapse.passing);
  }
}
