"""Registering the MCP server with T3's providers and with the agent CLIs."""
