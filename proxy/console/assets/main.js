// Signing in, the list of runs, and choosing the view from the address: #run=NAME.
"use strict";

let leaving = new AbortController();

function report(error) {
  if (error?.name === "AbortError") return;
  if (error?.status === 401) signOut();
  const banner = document.getElementById("problem");
  banner.hidden = !error;
  show(banner, error?.message);
}

function signIn(token) {
  sessionStorage.setItem("token", (api.token = token));
}

function signOut() {
  sessionStorage.removeItem("token");
  api.token = null;
  navigate();
}

function showSignIn(root) {
  const onsubmit = (event) => {
    event.preventDefault();
    const token = event.target.token.value.trim().replace(/^Bearer\s+/i, "");
    if (!/^[!-~]+$/.test(token)) return report(new Error("A token is one word of printable ASCII."));
    signIn(token);
    navigate();
  };
  root.replaceChildren(html("form", { class: "card stack narrow", onsubmit }, html("h1", {}, "Sign in"),
    html("p", { class: "muted" }, "The admin token opens every run. A defence’s opens its own, and an auditor’s opens it to read only."),
    field("Token", "token", { type: "password" }), html("button", { class: "primary" }, "Sign in")));
  root.querySelector("input").focus();
}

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

async function navigate() {
  const place = new URLSearchParams(location.hash.slice(1));
  const root = document.getElementById("view");
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  // A link may carry a token, which must not stay in the address or in the history.
  if (place.has("token")) {
    signIn(place.get("token"));
    place.delete("token");
    history.replaceState(null, "", `#${place}`);
  }
  document.title = "Cordon";
  document.querySelector("dialog")?.close();
  document.getElementById("sign-out").hidden = !api.token;
  for (const id of ["title", "tools", "role", "view"]) document.getElementById(id).replaceChildren();
  report(null);
  if (!api.token) return showSignIn(root);
  try {
    const { role, runId } = await api.get("/token", signal);
    if (role === "agent") throw new Problem(401, { detail: "That is an agent’s token. Use the admin’s, a defence’s or an auditor’s." });
    const run = place.get("run") ?? runId;
    show(document.getElementById("role"), role === "auditor" ? "auditor, read only" : role);
    await (run ? new RunView(run, role !== "auditor", signal).open(root) : showRuns(root, signal));
  } catch (error) {
    report(error);
  }
}

document.getElementById("sign-out").addEventListener("click", () => {
  history.replaceState(null, "", "#"); // The next token may be for another run.
  signOut();
});
window.addEventListener("hashchange", navigate);
navigate();
