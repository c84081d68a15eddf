"""The web page. It is server-rendered, listens on loopback, and calls the same jobs as the command line."""
