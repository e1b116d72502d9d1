// Showing what cordon-verify --json-full said. The decision and the remarks are the verifier's own.
"use strict";

const OWN_KEY = "The key came from inside the export. That shows the files agree with each other, but not who made them: anyone can sign a record and enclose the key.";
const UNCONFIRMED_KEY = "You have not confirmed where the key came from. If it came with the export, anyone could have made both. Compare its id, on the line “signed” below, with one that you got in another way.";
const UNSIGNED = "The record keeps the rules, but anyone could have written it.";

const bullets = (items) => items.length > 0 && html("ul", {}, items.map((item) => html("li", {}, item)));
const verdictCard = (tone, title, ...content) =>
  html("section", { id: "verdict", class: `card verdict ${tone}`, "aria-label": "Verdict" }, html("h2", {}, title), content);
const noVerdict = (...content) => verdictCard("", "No verdict", html("p", {}, "The check could not be made. This neither allows nor denies the export."), content);
const causeOf = ({ text, values }) => (values?.file && !text.includes(values.file) ? `${values.file}: ${text}` : text);

// `keys` is none, own, unconfirmed or vouched. Only the last can make a verdict green.
function allowed(remarks, keys) {
  const warnings = remarks.filter((remark) => remark.warning).map((remark) => remark.text);
  const listed = warnings.length > 0 && [html("h3", {}, "Read before you rely on it"), bullets(warnings)];
  if (keys === "none" || remarks.some((remark) => remark.values?.signed === false)) return verdictCard("warn", "Allowed, but not signed", html("p", {}, UNSIGNED), listed);
  if (keys !== "vouched") return verdictCard("warn", "Allowed, but the signer is unconfirmed", html("p", {}, keys === "own" ? OWN_KEY : UNCONFIRMED_KEY), listed);
  return verdictCard(listed ? "warn" : "good", listed ? `Allowed, with ${counted(warnings.length, "warning")}` : "Allowed",
    html("p", {}, "The evidence is signed with the key that you gave, keeps the rules, and meets your demands."),
    html("p", {}, "That does not say that the run went well. The explanation below says what happened in it."), listed);
}

function verdictOf({ decision, reason, remarks }, keys) {
  const causes = remarks.map(causeOf);
  if (decision === "allow") return allowed(remarks, keys);
  if (decision === "deny") {
    return verdictCard("bad", "Denied", html("p", {}, "The evidence breaks a rule, or fails one of your demands. Do not rely on it."),
      bullets(causes), html("p", {}, "The rule is ", html("code", {}, reason), "."));
  }
  return noVerdict(bullets(causes), keys === "none" && causes.some((text) => text.includes("--key")) && html("p", {}, html("b", {}, "Add the operator’s public key in step 2.")));
}

// A label is shown once for the lines that share it.
function explanationOf(remarks) {
  const rows = remarks.map(({ label, text, warning }, i) => html("tr", {},
    label === remarks[i - 1]?.label && remarks[i].export === remarks[i - 1].export ? html("td") : html("th", { scope: "row" }, label),
    html("td", { class: warning && "warning" }, text)));
  return html("table", {}, html("tbody", {}, rows));
}

// `asked` has the check's `args`, its `names` and `demands` in words, and the standing of its `keys`.
function resultOf(asked, verdict) {
  const demandsTitle = verdict.decision === "allow" ? "Demands that it meets" : "Demands that you set";
  const quoted = (arg) => (/^[\w./:=+-]+$/.test(arg) ? arg : `'${arg.replaceAll("'", "'\\''")}'`);
  return [
    verdictOf(verdict, asked.keys),
    card(demandsTitle, bullets(asked.demands) || html("p", {}, "None. An export can be allowed even if it is only the start of a run, or one of two versions of it.")),
    verdict.decision === "allow" && card("Explanation", explanationOf(verdict.remarks)),
    card("This check", html("p", {}, `${listed(asked.names)}, on ${momentOf(new Date().toISOString())}: `, html("code", {}, `${verdict.decision}: ${verdict.reason}`)),
      html("pre", { class: "muted" }, ["cordon-verify", ...asked.args].map(quoted).join(" ")),
      html("button", { onclick: () => print() }, "Print, or save as PDF")),
  ];
}
