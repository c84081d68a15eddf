"""The table of known runtimes, and detection of the one that runs this command.

Every list of runtimes is derived from `RUNTIMES`. Each hook imports this module, so it imports only `os`
and `sys`.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path

HUMAN = "human"


# Not a dataclass or a named tuple, because both are slow to import.
class Runtime:
    def __init__(
        self,
        name: str,
        label: str,
        *,
        # Detection.
        shell_variable: str = "",  # set in the shell that it gives its agent
        server_variable: str = "",  # set for its MCP servers, if `shell_variable` is not
        session_variables: tuple[str, ...] = (),  # the first that is set has the session's id
        priority: int = 0,  # the highest wins if several runtimes' variables are set
        processes: tuple[str, ...] = (),  # the names of its process
        # Its settings.
        folder_name: str,  # relative to `parent_folder`
        parent_folder: str = "~",
        folder_variable: str = "",  # overrides the folder
        parent_variable: str = "",  # overrides the directory that contains the folder
        hooks_file: str = "",  # in the folder
        transcripts: str = "",  # a glob in the folder, with `{}` for the session's id
        has_setup: bool = False,  # `dreamfold setup` can connect it
        is_chat: bool = False,  # it has only MCP: no hooks, skills, shell or working directory
        is_judge: bool = False,  # `matching/llm/agent_cli.py` can call it
        # The instructions that it loads by itself.
        instruction_names: tuple[str, ...] = (),  # in the working directory and its parents
        fallback_names: tuple[str, ...] = (),  # used if none of those folders has any of its other files
        first_name_only: bool = False,  # in each folder, the first name that exists replaces the others
        loads_subfolders: bool = False,  # it also loads a subfolder's files once its tools open a file there
        project_instructions: tuple[str, ...] = (),  # from the repository's top
        user_instructions: tuple[str, ...] = (),  # in its folder
        rule_folders: dict[str, str] | None = None,  # path to suffix; front matter says when a rule is loaded
        mention_ends: str | None = None,  # if `@path` loads a file, the punctuation that may follow the path
        instruction_bytes: int = 1_000_000,  # the most that it reads of a project's files, in total
        # What `import` finds in its folder.
        user_files: dict[str, str] | None = None,  # files for all projects: path to description
        projects_folder: str = "",  # contains `PROJECT/memory/` for each project
    ) -> None:
        self.name, self.label = name, label
        self.shell_variable, self.session_variables = shell_variable, session_variables
        self.server_variable, self.priority, self.processes = server_variable, priority, processes
        self.folder_name, self.hooks_file, self.transcripts = folder_name, hooks_file, transcripts
        self.folder_variable, self.parent_variable = folder_variable, parent_variable
        self.parent_folder, self.is_chat = parent_folder, is_chat
        self.has_setup, self.is_judge = has_setup, is_judge
        self.instruction_names, self.fallback_names = instruction_names, fallback_names
        self.first_name_only, self.loads_subfolders = first_name_only, loads_subfolders
        self.project_instructions, self.user_instructions = project_instructions, user_instructions
        self.rule_folders, self.mention_ends = rule_folders or {}, mention_ends
        self.instruction_bytes = instruction_bytes
        self.user_files, self.projects_folder = user_files or {}, projects_folder

    @property
    def folder(self) -> "Path":
        """Its settings folder on this machine."""
        parent = folder_from(self.parent_variable, self.parent_folder)
        return folder_from(self.folder_variable, parent / self.folder_name)

    @property
    def program(self) -> str | None:
        """The path of its command, if that is on the PATH."""
        import shutil

        return shutil.which(self.name)


CLAUDE = Runtime(
    "claude",
    "Claude Code",
    shell_variable="CLAUDECODE",
    session_variables=("CLAUDE_CODE_SESSION_ID",),
    priority=1,  # Low: if two runtimes are nested, Claude Code is usually the outer one.
    folder_name=".claude",
    folder_variable="CLAUDE_CONFIG_DIR",
    transcripts="projects/*/{}.jsonl",
    hooks_file="settings.json",
    has_setup=True,
    is_judge=True,
    instruction_names=("CLAUDE.md", "CLAUDE.local.md"),
    fallback_names=("AGENTS.md", ".claude/AGENTS.md"),
    loads_subfolders=True,
    project_instructions=(".claude/CLAUDE.md",),
    user_instructions=("CLAUDE.md",),
    rule_folders={".claude/rules/": ".md", "~/.claude/rules/": ".md"},
    mention_ends=".,",
    user_files={"CLAUDE.md": "instructions", "rules": "rules"},
    projects_folder="projects",
)
CODEX = Runtime(
    "codex",
    "Codex",
    shell_variable="CODEX_THREAD_ID",
    session_variables=("CODEX_SESSION_ID", "CODEX_THREAD_ID"),  # A subagent's thread id differs.
    priority=3,
    folder_name=".codex",
    folder_variable="CODEX_HOME",
    transcripts="sessions/*/*/*/rollout-*-{}.jsonl",
    hooks_file="hooks.json",
    has_setup=True,
    is_judge=True,
    instruction_names=("AGENTS.override.md", "AGENTS.md"),
    first_name_only=True,
    user_instructions=("AGENTS.override.md", "AGENTS.md"),
    instruction_bytes=32_768,
    user_files={"AGENTS.md": "instructions", "AGENTS.override.md": "instructions", "memories": "memory"},
)
GEMINI = Runtime(
    "gemini",
    "Gemini CLI",
    shell_variable="GEMINI_CLI",
    session_variables=("GEMINI_SESSION_ID",),  # Not set in the agent's shell.
    priority=4,
    processes=("gemini", "gemini.js"),
    folder_name=".gemini",
    parent_variable="GEMINI_CLI_HOME",
    hooks_file="settings.json",
    has_setup=True,
    is_judge=True,
    instruction_names=("GEMINI.md",),
    loads_subfolders=True,
    user_instructions=("GEMINI.md",),
    mention_ends="",
    user_files={"GEMINI.md": "instructions"},
    projects_folder="tmp",
)
CURSOR = Runtime(
    "cursor",
    "Cursor",
    shell_variable="CURSOR_AGENT",
    session_variables=("CURSOR_CONVERSATION_ID",),
    processes=("cursor-agent", "agent"),
    folder_name=".cursor",
    hooks_file="hooks.json",
    has_setup=True,
    instruction_names=("AGENTS.md",),
    loads_subfolders=True,
    project_instructions=(".cursorrules",),
    rule_folders={".cursor/rules/": ".mdc"},
)
COPILOT = Runtime(
    "copilot",
    "Copilot CLI",
    shell_variable="COPILOT_CLI",
    server_variable="COPILOT_AGENT_SESSION_ID",
    session_variables=("COPILOT_AGENT_SESSION_ID",),
    priority=2,
    processes=("copilot",),
    folder_name=".copilot",
    folder_variable="COPILOT_HOME",
    transcripts="session-state/{}/events.jsonl",
    hooks_file="hooks/dreamfold.json",
    has_setup=True,
    is_judge=True,
    instruction_names=("AGENTS.md", "CLAUDE.md", "GEMINI.md"),
    loads_subfolders=True,
    project_instructions=(".github/copilot-instructions.md",),
    user_instructions=("copilot-instructions.md",),
    rule_folders={".github/instructions/": ".instructions.md", ".claude/rules/": ".md"},
    mention_ends=".,",
)
CLAUDE_DESKTOP = Runtime(
    "claude-desktop",
    "Claude Desktop",
    folder_name="Claude",
    parent_folder="~/Library/Application Support" if sys.platform == "darwin" else "~/.config",
    parent_variable="" if sys.platform == "darwin" else "XDG_CONFIG_HOME",
    has_setup=True,
    is_chat=True,
)

RUNTIMES = {runtime.name: runtime for runtime in (CLAUDE, CODEX, GEMINI, CURSOR, COPILOT, CLAUDE_DESKTOP)}
CHATS = tuple(name for name, runtime in RUNTIMES.items() if runtime.is_chat)
JUDGES = tuple(name for name, runtime in RUNTIMES.items() if runtime.is_judge)
FOLDER_VARIABLES = tuple(
    filter(None, (one.folder_variable or one.parent_variable for one in RUNTIMES.values()))
)


def all_instruction_names() -> list[str]:
    """The names of the instruction files that any runtime loads from a project's folders."""
    return sorted({name for runtime in RUNTIMES.values() for name in runtime.instruction_names})


def detect_agent() -> str:
    """Return `DREAMFOLD_AGENT`, else the name of the runtime whose shell this is, else `human`."""
    if named := _variable("DREAMFOLD_AGENT"):
        return named
    runtime = detect_runtime()
    return runtime.name if runtime else HUMAN


def detect_session() -> str | None:
    """Return `DREAMFOLD_SESSION`, else the session id that the runtime set in the environment."""
    return _variable("DREAMFOLD_SESSION") or runtime_session()


def runtime_session() -> str | None:
    """Return the session id that the runtime set in the environment."""
    runtime = detect_runtime()
    return next(filter(None, map(_variable, runtime.session_variables)), None) if runtime else None


def detect_runtime() -> Runtime | None:
    """Return the runtime whose shell or server this is. `DREAMFOLD_AGENT` has no effect on it."""
    candidates = [
        one for one in RUNTIMES.values() if _variable(one.shell_variable) or _variable(one.server_variable)
    ]
    candidates.sort(key=lambda runtime: runtime.priority, reverse=True)
    if len(candidates) > 1:
        from .processes import ancestors

        # An agent inherits the variables of the agent that started it, so prefer the nearest ancestor.
        for process in ancestors():
            if nearest := next((one for one in candidates if one.name in process.program), None):
                return nearest
    return candidates[0] if candidates else None


def folder_from(variable: str, default: "str | Path") -> "Path":
    """Return the absolute path in an environment variable, or `default` if it is not set."""
    from pathlib import Path

    return Path(os.path.abspath(os.path.expanduser(os.environ.get(variable) or default)))


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()
