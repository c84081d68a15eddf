"""The page for people: server-rendered, on loopback, and calling the same jobs as the command line."""
