// The list of runs.
"use strict";

async function showRuns(root, signal) {
  const runs = [];
  for (let next = ""; next !== null;) {
    const page = await api.get(`/runs?limit=10000&after=${encodeURIComponent(next)}`, signal);
    runs.push(...page.runs);
    next = page.next;
  }
  const list = html("div");
  const more = html("p", { class: "muted" });
  const draw = (words = "") => {
    const found = runs.filter((run) => `${run.runId} ${run.alias ?? ""}`.toLowerCase().includes(words.toLowerCase())).reverse();
    show(list, table(["Run", "State", "Entries", "Made"], found.slice(0, 200).map((run) => html("tr", {},
      html("td", {}, html("a", { href: `#run=${run.runId}` }, run.runId), run.alias && html("span", { class: "muted" }, ` ${run.alias}`)),
      html("td", {}, run.sealed ? badge("Sealed", "plain") : badge("● Open", "good")),
      html("td", {}, figure(run.entries)), html("td", {}, run.createdAt.replace("T", " ").replace("Z", " UTC"))))));
    if (runs.length === 0) show(more, "There is no run yet. Make one with POST /v1/runs.");
    else show(more, found.length > 200 && `These are the newest 200 of ${figure(found.length)}.`);
  };
  root.replaceChildren(html("section", { class: "card stack wide" },
    html("div", { class: "row apart" }, html("h1", {}, "Runs"),
      html("input", { type: "search", placeholder: "Search", "aria-label": "Search the runs", oninput: (event) => draw(event.target.value) })),
    list, more));
  draw();
}
