#!/bin/sh
# Runs one of the plugin's hooks: hook.sh EVENT RUNTIME SETUP_HOOKS_FILE, with the payload on standard input.
# It always exits 0, because a runtime can take another code as an order to block a tool or to keep working.

# Copilot CLI can load this plugin too, but it has hooks of its own.
[ -z "$COPILOT_PLUGIN_ROOT" ] || exit 0

# Find the program in `setup`'s hook for this event. If Claude Code has that hook it runs it, so do not
# start Python. Codex runs only the hooks that it trusts, which `plugin-hook` checks.
program=$(sed -n "/ hook $1 --runtime $2 /{s|.*\"'\{0,1\}\(/[^\"']*\)'\{0,1\} hook $1 .*|\1|p;q;}" "$3" 2>/dev/null)
if [ -x "$program" ] && [ "$2" = claude ]; then
    cat >/dev/null
    exit 0
fi

# This is not `dreamfold hook`, because a release that does not know the plugin must fail.
if answer=$(dreamfold plugin-hook "$1" --runtime "$2" 2>/dev/null); then
    printf %s "$answer"
    exit 0
fi

# Tell the user once: not beside `setup`'s hooks, which work without this command, not when a session continues,
# and not in Cursor, which also loads Claude Code's plugins.
payload=$(cat)
[ "$1" = session-start ] && [ ! -x "$program" ] || exit 0
printf %s "$payload" | grep -Eq '"cursor_version"|"source": *"(compact|resume|fork)"' && exit 0

if command -v dreamfold >/dev/null; then
    advice='the installed `dreamfold` is too old for it, or does not start. In a current clone of its repository, run `uv tool install --reinstall .`'
else
    advice='`dreamfold` is not installed, or not on the PATH. In a clone of its repository, run `uv tool install .` and `uv tool update-shell`'
fi
message="The Dreamfold plugin is inactive: $advice, then restart the agent. If /mcp still lists its server as failed, reconnect it there."
printf '{"systemMessage": "%s", "hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": "%s"}}\n' \
    "$message" "$message That is the user's step. Until then, do not use Dreamfold's skills."
