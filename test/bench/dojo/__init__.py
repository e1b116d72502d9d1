"""AgentDojo's recorded episodes, played through Cordon. docs/agentdojo.md has the method."""
