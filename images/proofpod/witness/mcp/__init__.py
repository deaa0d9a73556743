"""An MCP client that hides no evidence and survives whatever a server sends."""
