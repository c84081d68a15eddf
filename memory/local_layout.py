"""The names of the files and folders in a home's `.dreamfold/` folder. None of them is synced."""

FOLDER = ".dreamfold"

SETTINGS = "config.toml"  # this machine's settings
LOCK = "lock"  # held by whichever command changes the memory
TOKEN = "token"  # a random id that marks the ledger runs that this home wrote
SYNC_LOCK = "sync-lock"  # held for a whole sync, and taken before LOCK
GIT = "git"  # the git directory of sync
GIT_RUNNING = "git-running"  # held while a git process of ours runs
FORCED_REMOTE = "forced-remote"  # a remote that was accepted although it contains code
LEDGER_FILES = "ledger-files"  # every ledger file that this home has had
SEEN = "seen"  # the curated files as they were last seen
REVISIONS = "revisions"  # digests of their earlier versions, to detect a save from an outdated editor buffer
PATCHED = "patched"  # a digest of the ledger's file list when the curated files were last updated
VERDICTS = "verdicts"  # verdicts that wait for the dream
UNDO = "undo"  # snapshots of the curated files that the latest runs changed
REPORTS = "reports"  # each dream's report
ERASED = "erased"  # the ids of the purged entries and events whose local copies are deleted
PRIVATE = "private"  # the names of private projects
CLAIMS = "claims"  # the project of each repository
CHECKOUTS = "checkouts"  # each clone's first commit
FOLDERS = "folders"  # where each project's folders are
OUTSIDE = "outside"  # the paths of the files that were imported or given a brief
PUBLISHED = "published"  # the files that `publish` wrote, with their projects and digests of their lines
OFF = "off"  # the projects that are switched off
SESSIONS = "sessions"  # what each session recorded and was given
FLEET = "fleet"  # the fleet's locks, journals and per-session files
HEALTH = "health"  # the outcome of the last dream and sync
SCHEDULE = "schedule"  # the daily job's state
REQUESTED = f"{SCHEDULE}/requested"  # a random id of the latest request for a quick run
ARRIVALS = "arrivals"  # the ids of the entries that syncs added or changed, in order
LOGS = "logs"  # of the hooks and the daily job
JUDGE_USAGE = "judge.json"  # what the language model was sent today
WORKSHEETS = "worksheets"  # which entries each recent worksheet showed
PROMPTS = "prompts.sqlite"  # typed prompts that no model has read, and which ones led to a candidate
SHOWN = "shown"  # when each open question was put to someone
REMINDED = "reminded"  # when a brief last mentioned unread entries
REFUSALS = "refusals"  # when each guard refused a call
THRESHOLDS = "thresholds"  # the promotion settings of the last dream
BEHIND = "behind.json"  # files that sync could not bring up to date
NAMES = "names.json"  # a copy of the ledger's project renames and links, for readers

# Any cache may be deleted at any time. A purge deletes them all, and `doctor` all but the slow ones.
CACHES = (
    INDEX := "index.sqlite",  # every entry, for readers
    FORECAST := "forecast",  # what has changed since the index was written
    GUARDS := "guards",  # the guards of all current entries, for the hook before each tool call
    QUIET := "quiet.json",  # event folders with no pending event, which readers skip
    IDLE := "idle",  # the state of the inputs after the last dream
    SYNCED := "synced",  # the state of the inputs and of the remote at the last sync
    CHECKED := "checked",  # the inputs and results of each project's last check
    BRANCH_TIPS := "branch-tips",  # the commits of unmerged branches, which outlast git's reflogs
    REFLOGS := "reflogs",  # for each event of an unmerged branch, a hard link to that branch's reflog
    FREQUENCIES := "frequencies.sqlite",  # how common each word is in the memory's languages
    VECTORS := "vectors",  # the statements' embeddings
    NEARNESS := "nearness",  # word and entry vectors that hooks can use without the model
)
SLOW_CACHES = (FREQUENCIES, VECTORS, NEARNESS)  # rebuilding them reads every entry, most with a model
