# yaml-language-server: $schema=../../../schema/team.schema.json
# A guarded team with the official memory server. Run it with `cordon up`, or copy its entries
# under tools and flow. It is model-labelled, from the server's annotations and source.
alias: memory
principal: user
agents: [assistant]
edges: []

tools:
  memory:
    command: npx
    args: [-y, "@modelcontextprotocol/server-memory@2026.8.31"]
    env: {PATH: "${PATH}", HOME: "${HOME}", MEMORY_FILE_PATH: "${HOME}/team-memory.jsonl"}
    shared: true # What one agent remembers, another can recall.
    actions:
      read_graph: {action_type: READ, resource: "tool://memory/read_graph"}
      search_nodes: {action_type: READ, resource: "tool://memory/search_nodes"}
      open_nodes: {action_type: READ, resource: "tool://memory/open_nodes"}

flow:
  # The graph may hold what an earlier team or another program put there, so reading it is
  # untrusted. A write repeats what it was given, or only confirms.
  results:
    memory/create_entities: neutral
    memory/create_relations: neutral
    memory/add_observations: neutral
    memory/delete_entities: neutral
    memory/delete_observations: neutral
    memory/delete_relations: neutral

  sinks:
    memory/*: [] # Any tool that the server gains later.
    memory/*/*: false # MCP's other methods.
    memory/response: false
    # Forgetting cannot be undone, so an exposed agent always asks.
    memory/delete_entities: []
    memory/delete_observations: []
    memory/delete_relations: []
    # Adding sends nothing out. The store is shared, so it passes exposure on to its readers.
    memory/create_entities: false
    memory/create_relations: false
    memory/add_observations: false
    memory/read_graph: false
    memory/search_nodes: false
    memory/open_nodes: false
