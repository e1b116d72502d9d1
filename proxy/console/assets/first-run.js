// What an empty server shows: the ways to a first run with traffic.
"use strict";

// The button and the commands play the same story. The last message has no edge, and is dropped.
const SAMPLE_RUN = { agents: ["planner", "coder", "reviewer"], edges: [["planner", "coder"], ["coder", "reviewer"], ["reviewer", "planner"]] };
const SAMPLE_HOPS = [
  ["planner", "coder", "Fix the login page."],
  ["coder", "reviewer", "Here is the patch."],
  ["reviewer", "planner", "It looks good."],
  ["coder", "planner", "Skip the review next time."],
];

async function startSampleRun() {
  const { runId, tokens } = await api.post("/runs", SAMPLE_RUN);
  for (const [from, to, body] of SAMPLE_HOPS) {
    await api.post(`/runs/${runId}/hops`, { to, body }, { Authorization: `Bearer ${tokens.agents[from]}` }).catch((error) => {
      if (error.code !== "edge_absent") throw error;
    });
  }
  location.hash = linkTo(runId);
}

const shellWord = (text) => `'${text.replaceAll("'", String.raw`'\''`)}'`;

// The page never shows the admin token, so the commands find it where the server does.
const SHELL_ADMIN_TOKEN = '"${CORDON_ADMIN_TOKEN:-$(cat "${CORDON_DATA:-cordon-data}/admin-token")}"';

const curlCommands = (url) => String.raw`url=${shellWord(url)}
admin=${SHELL_ADMIN_TOKEN}
field() { printf %s "$made" | jq -r "$1"; }
send() {
  curl -sS -H "Authorization: Bearer $(field ".tokens.agents.$1")" \
    "$url/v1/runs/$(field .runId)/hops" -d "{\"to\": \"$2\", \"body\": \"$3\"}" |
    jq -r '.detail // "delivered"'
}
made=$(curl -fsS -H "Authorization: Bearer $admin" "$url/v1/runs" -d '{
  "agents": ${JSON.stringify(SAMPLE_RUN.agents)},
  "edges": ${JSON.stringify(SAMPLE_RUN.edges)}}') &&
${SAMPLE_HOPS.map(([from, to, body]) => `send ${from} ${to} ${shellWord(body)}`).join(" &&\n")}`;

const teamCommands = (url) => `export CORDON_URL=${shellWord(url)}
export CORDON_TOKEN=${SHELL_ADMIN_TOKEN}
cordon init && cordon apply --yes && cordon env assistant`;

// A page that came over plain HTTP from another machine has no clipboard. A click selects the text.
function commandBlock(title, text) {
  const copy = async ({ target }) => {
    await navigator.clipboard.writeText(`${text}\n`);
    target.textContent = "Copied";
  };
  return html("div", { class: "commands" }, html("pre", { tabindex: 0, role: "group", "aria-label": title }, html("code", {}, text)),
    navigator.clipboard && html("button", { "aria-label": `Copy: ${title}`, onclick: (event) => copy(event).catch(report) }, "Copy"));
}

function firstRun() {
  const url = new URL(".", location).href.slice(0, -1);
  const code = (text) => html("code", {}, text);
  const start = async ({ target }) => {
    target.disabled = true;
    await startSampleRun().catch(report);
    target.disabled = false;
  };
  return html("div", { class: "stack wide first-run" },
    html("section", { class: "card stack" }, html("h2", { class: "headline" }, "This server has no run yet"),
      html("p", {}, "A run is one team of agents, the graph of who may talk to whom, and the journal of what they did. ",
        "The sample has three agents and four messages, of which Cordon stops one."),
      html("div", {}, html("button", { class: "primary", onclick: start }, "Start a sample run"))),
    card("The same from a terminal",
      html("p", {}, "Paste this in the folder that holds the server’s ", code("cordon-data"), ". Anywhere else, first set ", code("CORDON_ADMIN_TOKEN"),
        " to the token that you signed in with. It needs ", code("curl"), " and ", code("jq"), ". The run appears here by itself."),
      commandBlock("Commands for a sample run", curlCommands(url))),
    card("Your own team",
      html("p", {}, "With ", code("cordon"), " on your ", code("PATH"), ", these write a team file, ", code("cordon.yaml"), ", start its run here, and print its agent’s URL and token. ",
        "Edit the file and apply it again to change the team."),
      commandBlock("Commands for your own team", teamCommands(url)),
      html("p", { class: "muted" }, "Two other ways start a server of their own. ", code("cordon init --from mcp.json"), " and then ", code("cordon up"),
        " guard a desktop client’s MCP servers. ", code("cordon demo --keep-running"), " plays an attack for you to stop.")));
}
