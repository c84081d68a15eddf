"""The MCP server: the memory and the fleet as tools."""
