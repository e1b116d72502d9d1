# yaml-language-server: $schema=../../../schema/team.schema.json
# A guarded team with the official git server. Run it with `cordon up`, or copy its entries
# under tools and flow. It is model-labelled, from the server's annotations and source.
# Export REPOSITORY first.
alias: git
principal: user
agents: [assistant]
edges: []

tools:
  git:
    command: uvx
    args: [mcp-server-git==2026.10.10, --repository, "${REPOSITORY}"]
    env: {PATH: "${PATH}", HOME: "${HOME}"}
    shared: true # What one agent commits, another can read.
    actions:
      git_status: {action_type: READ, resource: "tool://git/git_status"}
      git_diff_unstaged: {action_type: READ, resource: "tool://git/git_diff_unstaged"}
      git_diff_staged: {action_type: READ, resource: "tool://git/git_diff_staged"}
      git_diff: {action_type: READ, resource: "tool://git/git_diff"}
      git_log: {action_type: READ, resource: "tool://git/git_log"}
      git_show: {action_type: READ, resource: "tool://git/git_show"}
      git_branch: {action_type: READ, resource: "tool://git/git_branch"}

flow:
  # Anyone may have written a diff, a commit's message or a branch's name, so the rest are
  # untrusted. That includes git_create_branch, which returns the name of the branch it started from.
  results:
    git/git_commit: neutral
    git/git_reset: neutral

  sinks:
    git/*: [] # Any tool that the server gains later.
    git/*/*: false # MCP's other methods.
    git/response: false
    # The principal must have named the repository, and the files or the branch.
    git/git_add: [repo_path, files]
    git/git_create_branch: [repo_path, branch_name, base_branch]
    git/git_checkout: [repo_path, branch_name]
    # No argument says what these two change, so an exposed agent always asks.
    git/git_commit: []
    git/git_reset: []
    git/git_status: false
    git/git_diff_unstaged: false
    git/git_diff_staged: false
    git/git_diff: false
    git/git_log: false
    git/git_show: false
    git/git_branch: false
