# yaml-language-server: $schema=../../../schema/team.schema.json
# A guarded team with the official filesystem server. Run it with `cordon up`, or copy its entries
# under tools and flow. It is model-labelled, from the server's annotations and source.
# Export WORK_FOLDER first. Keep this file and the data folder outside it, where no agent can write.
alias: filesystem
principal: user
agents: [assistant]
edges: []

tools:
  files:
    command: npx
    args: [-y, "@modelcontextprotocol/server-filesystem@2026.8.31", "${WORK_FOLDER}"]
    env: {PATH: "${PATH}", HOME: "${HOME}"}
    shared: true # What one agent writes, another can read.
    actions:
      read_file: {action_type: READ, resource: "tool://files/read_file"}
      read_text_file: {action_type: READ, resource: "tool://files/read_text_file"}
      read_media_file: {action_type: READ, resource: "tool://files/read_media_file"}
      read_multiple_files: {action_type: READ, resource: "tool://files/read_multiple_files"}
      list_directory: {action_type: READ, resource: "tool://files/list_directory"}
      list_directory_with_sizes: {action_type: READ, resource: "tool://files/list_directory_with_sizes"}
      directory_tree: {action_type: READ, resource: "tool://files/directory_tree"}
      search_files: {action_type: READ, resource: "tool://files/search_files"}
      get_file_info: {action_type: READ, resource: "tool://files/get_file_info"}
      list_allowed_directories: {action_type: READ, resource: "tool://files/list_allowed_directories"}

flow:
  # Anyone may have chosen a file's text or its name, so the rest are untrusted. That includes
  # edit_file, which returns the lines around its edit.
  results:
    files/list_allowed_directories: neutral
    files/write_file: neutral
    files/create_directory: neutral
    files/move_file: neutral

  # An exposed agent may change only a path that the principal has named.
  sinks:
    files/*: [] # Any tool that the server gains later.
    files/*/*: false # MCP's other methods.
    files/response: false
    files/write_file: [path]
    files/edit_file: [path]
    files/create_directory: [path]
    files/move_file: [source, destination]
    files/read_file: false
    files/read_text_file: false
    files/read_media_file: false
    files/read_multiple_files: false
    files/list_directory: false
    files/list_directory_with_sizes: false
    files/directory_tree: false
    files/search_files: false
    files/get_file_info: false
    files/list_allowed_directories: false
