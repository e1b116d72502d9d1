// Signing in, and choosing the view from the address: #run=NAME.
"use strict";

let leaving = new AbortController();

let reported = null;
let lastOpened = null;

// Shows why something failed, until the cause has passed or the person dismisses it. Null clears it.
function report(error) {
  if (error?.name === "AbortError") return;
  if (error?.status === 401) signOut();
  reported = error;
  showOrHide(document.getElementById("problem"), error && [
    html("span", {}, error.message), html("button", { id: "dismiss", onclick: () => report(null) }, "Dismiss")]);
}

// The server has answered, so a complaint that it does not is out of date.
function reportAnswer() {
  if (reported?.passing) report(null);
}

function signIn(token) {
  sessionStorage.setItem("token", (api.token = token));
}

function signOut() {
  sessionStorage.removeItem("token");
  api.token = lastOpened = null;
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

// Says why a run does not open, and offers the ways on. `ownRun` is the token's, or null for the admin's.
function showDeadEnd(root, run, ownRun, error) {
  const gone = error.status === 404;
  root.replaceChildren(html("section", { class: "card stack narrow" },
    html("h1", {}, gone ? `There is no run ${run}` : `Your token does not open ${run}`),
    html("p", { class: "muted" }, gone ? "It has been deleted, or the link is wrong. Evidence that was exported from it still verifies."
      : `The token is for ${ownRun}. Sign in with one for ${run}, or with the admin token. The run may also have been deleted.`),
    html("div", { class: "row" },
      !gone && html("button", { class: "primary", onclick: signOut }, "Use another token"),
      lastOpened && lastOpened !== run && lastOpened !== ownRun && html("a", { href: linkTo(lastOpened) }, `Back to ${lastOpened}`),
      ownRun ? ownRun !== run && html("a", { href: linkTo(ownRun) }, `Open ${ownRun}`) : html("a", { href: "#" }, "All runs"))));
}

async function showPlace(root, place, signal) {
  const { role, runId, name } = await api.get("/token", signal);
  if (role === "agent") throw new Problem(401, { detail: "That is an agent’s token. Use the admin’s, a defence’s or an auditor’s." });
  reportAnswer();
  const run = place.get("run") || runId;
  sessionStorage.setItem("verifiedName", name ?? "");
  show(document.getElementById("role"), name && [html("bdi", {}, visibleText(name)), ", "], role === "auditor" ? "auditor, read only" : role);
  if (!run) return showRuns(root, place, signal);
  try {
    await new RunView(run, role, place, signal).open(root);
    lastOpened = run;
  } catch (error) {
    // The token was good a moment ago, so a refusal is about the run.
    if (!(error.status === 404 || (runId && run !== runId && [401, 403].includes(error.status)))) throw error;
    showDeadEnd(root, run, runId, error);
  }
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
  document.getElementById("stale").hidden = true;
  report(null);
  if (!api.token) return showSignIn(root);
  while (!signal.aborted) {
    root.replaceChildren(html("p", { class: "muted opening", role: "status" }, "Waiting for Cordon…"));
    try {
      return await showPlace(root, place, signal);
    } catch (error) {
      if (signal.aborted) return;
      if (!error.passing) root.replaceChildren();
      report(error);
      if (!error.passing) return;
    }
    await pause(POLL_MS);
  }
}

document.getElementById("sign-out").addEventListener("click", () => {
  history.replaceState(null, "", "#"); // The next token may be for another run.
  signOut();
});
window.addEventListener("hashchange", navigate);
navigate();
