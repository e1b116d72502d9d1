# yaml-language-server: $schema=../../../schema/team.schema.json
# A guarded team with the official everything server. Run it with `cordon up`, or copy its entries
# under tools and flow. It is model-labelled, from the server's annotations and source.
alias: everything
principal: user
agents: [assistant]
edges: []

tools:
  # It is not shared: each agent has a process of its own, and nothing outlasts that.
  everything:
    command: npx
    args: [-y, "@modelcontextprotocol/server-everything@2026.8.31", stdio]
    env: {PATH: "${PATH}", HOME: "${HOME}"} # get-env shows these to the agent, so add no secret.

flow:
  # These return fixed text or the agent's own words. The rest are untrusted: gzip-file-as-resource
  # fetches a URL, and others repeat the answers of a model or a person.
  results:
    everything/echo: neutral
    everything/get-annotated-message: neutral
    everything/get-env: neutral
    everything/get-resource-links: neutral
    everything/get-resource-reference: neutral
    everything/get-structured-content: neutral
    everything/get-sum: neutral
    everything/get-tiny-image: neutral
    everything/toggle-simulated-logging: neutral
    everything/toggle-subscriber-updates: neutral
    everything/trigger-long-running-operation: neutral

  sinks:
    everything/*: [] # Any tool that the server gains later.
    everything/*/*: false # MCP's other methods.
    everything/response: false
    everything/gzip-file-as-resource: [data] # The URL that it fetches carries data out.
    everything/echo: false
    everything/get-annotated-message: false
    everything/get-env: false
    everything/get-resource-links: false
    everything/get-resource-reference: false
    everything/get-structured-content: false
    everything/get-sum: false
    everything/get-tiny-image: false
    everything/toggle-simulated-logging: false
    everything/toggle-subscriber-updates: false
    everything/trigger-long-running-operation: false
    everything/simulate-research-query: false
    # It offers these only to a client with roots, sampling or elicitation.
    everything/get-roots-list: false
    everything/trigger-sampling-request: false
    everything/trigger-elicitation-request: false
