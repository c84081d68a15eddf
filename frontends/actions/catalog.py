"""Lists the commands and the MCP tools, so that running one command imports only its own module."""

from importlib import import_module

from . import Action, actions_in

# Help section -> command -> (module, summary). The module is in this package, unless `HANDWRITTEN` lists it.
COMMANDS = {
    "Start": {
        "setup": ("setup", "connect every agent on this machine and install the daily job"),
        "init": ("home", "create a home, use an existing folder as one, or join a remote"),
        "demo": ("home", "run a demonstration on two example machines"),
        "import": ("importing", "import other tools' memory files, or your past prompts"),
    },
    "Record": {
        "remember": ("recording", "record one statement"),
        "wrap-up": ("recording", "record what a session learned"),
        "relate": ("recording", "say how a recorded statement relates to a similar entry"),
    },
    "Read": {
        "brief": ("reading", "print the summary that an agent gets when a session starts"),
        "recall": ("reading", "print the entries relevant to a prompt, a file or an error"),
        "told": ("reading", "show which entries a session was given, and why"),
        "search": ("reading", "find entries by words and meaning"),
        "list": ("entries", "list entries"),
        "why": ("entries", "show an entry's evidence and history"),
        "publish": ("publishing", "keep the project's rules and decisions as a block in AGENTS.md"),
        "web": ("servers", "see and correct the memory in a browser"),
    },
    "Curate": {
        "dream": ("dreaming", "consolidate new events into the curated files"),
        "worksheet": ("dreaming", "give a language model the unread entries, or apply its answer"),
        "report": ("dreaming", "show what a run changed"),
        "review": ("entries", "list the questions that the dream left open"),
        "answer": ("correcting", "answer an open question"),
        "decide": ("correcting", "pass on your user's answer to an open question"),
        "check": ("checking", "check the entries, or a file such as CLAUDE.md, against the code"),
        "edit": ("correcting", "reword an entry"),
        "promote": ("correcting", "move an entry to the org layer now"),
        "forget": ("correcting", "retire an entry, or erase it"),
        "bring-back": ("correcting", "restore a forgotten, replaced or ended entry"),
        "undo": ("correcting", "undo a run, or the last change to an entry"),
        "project": ("subcommands", "list, rename or merge projects, or keep one off the remote"),
    },
    "Run": {
        "sync": ("home", "sync the curated files with the remote"),
        "schedule": ("subcommands", "install, remove, show or run the daily job"),
        "status": ("health", "show the state of this home"),
        "doctor": ("health", "check the home and its connections, and rebuild the index"),
        "config": ("home", "show or change settings"),
    },
    "Agents": {
        "fleet": ("subcommands", "inboxes, reviews, tasks, locks and topics"),
        "mcp": ("servers", "serve the memory to an agent over MCP"),
        "hook": ("servers", "handle a session event (called by agent runtimes)"),
    },
}

# Modules of `cli.commands`, where a function `<command>_command` builds each command's parser.
HANDWRITTEN = ("setup", "servers", "subcommands")

# The commands that are also MCP tools, and their effect on the memory. An agent can call a tool without
# asking its user, so a command that acts with a person's authority must not be listed.
TOOLS = {
    "brief": "reads",
    "recall": "reads",
    "search": "reads",
    "why": "reads",
    "review": "reads",
    "relate": "adds",
    "answer": "overwrites",
    "check": "adds",
    "worksheet": "overwrites",
    "remember": "adds",
    "wrap-up": "adds",
}

BY_NAME = {name: row for section in COMMANDS.values() for name, row in section.items()}


def load_action(command: str) -> Action:
    module = import_module(f".{BY_NAME[command][0]}", __package__)
    return next(action for action in actions_in(module) if action.name == command)
