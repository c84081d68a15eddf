"""Every command, by group."""

# Command: (module, summary). The module is in `commands`, and has a function of the command's name, with
# `_command` after it, that fills in the command's parser.
COMMANDS = {
    "Start": {
        "setup": ("setup", "connect every agent on this machine and install the daily job"),
        "init": ("home", "make a home, adopt one in place, or join a remote"),
        "demo": ("demo", "watch the whole loop run on two example machines"),
        "import": ("importing", "bring in other tools' memory files"),
    },
    "Record": {
        "remember": ("record", "record one statement"),
        "wrap-up": ("record", "record what a session learned"),
        "relate": ("record", "say how a recorded statement stands to a similar entry"),
    },
    "Read": {
        "brief": ("brief", "print what a starting agent is told"),
        "recall": ("recall", "give what concerns a prompt, a file or an error"),
        "told": ("recall", "show what a session was told, and why"),
        "search": ("search", "find entries by words and meaning"),
        "list": ("entries", "list entries"),
        "why": ("entries", "show an entry's evidence and history"),
        "web": ("web", "see and correct the memory in a browser"),
    },
    "Curate": {
        "dream": ("dream", "fold new events into the curated files"),
        "worksheet": ("worksheet", "give a language model the unread entries, or apply its answer"),
        "report": ("dream", "show what a run changed"),
        "review": ("review", "list the questions that the dream left open"),
        "answer": ("review", "settle a question"),
        "decide": ("review", "settle a question for your user, with the answer that they gave"),
        "check": ("check", "hold the entries, or a file such as CLAUDE.md, against the code"),
        "edit": ("correct", "reword an entry"),
        "promote": ("correct", "move an entry to the org layer now"),
        "forget": ("correct", "retire an entry, or erase it"),
        "bring-back": ("correct", "believe a forgotten, replaced or ended entry again"),
        "undo": ("correct", "take back a run, or the last change to an entry"),
        "project": ("project", "list, rename or merge projects, or keep one off the remote"),
    },
    "Run": {
        "sync": ("sync", "exchange the curated layer with the remote"),
        "schedule": ("schedule", "install, remove, show or run the daily job"),
        "status": ("health", "show the state of this home"),
        "doctor": ("health", "check the home and its connections, and rebuild the index"),
        "config": ("home", "show or change settings"),
    },
    "Agents": {
        "fleet": ("fleet", "inboxes, reviews, tasks, locks and topics"),
        "mcp": ("mcp", "serve the memory to an agent over MCP"),
        "hook": ("hook", "what runtimes call during a session"),
    },
}
