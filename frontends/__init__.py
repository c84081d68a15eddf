"""The interfaces: the command line, runtime hooks, MCP, A2A, the web page and the Python API."""
