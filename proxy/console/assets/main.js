// Signing in, and choosing the view from the address: #run=NAME.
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
    await (run ? new RunView(run, role, place, signal).open(root) : showRuns(root, signal));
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
