# The real Claude Code, Codex and Gemini CLI, for the end-to-end tests. They need Node 20 or later.
need ps procps
need ip iproute2
need npm npm

runtimes=$PWD/.venv/runtimes
runtime_packages="@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @google/gemini-cli@0.72.0"
if [ "$(node -p 'parseInt(process.versions.node)')" -lt 20 ]; then
    runtime_packages+=" node@20"
fi
if [ "$(cat "$runtimes/installed" 2>/dev/null)" != "$runtime_packages" ]; then
    mkdir -p "$runtimes"
    # shellcheck disable=SC2086  # one word for each package
    npm install --prefix "$runtimes" --no-audit --no-fund --loglevel=error $runtime_packages
    echo "$runtime_packages" >"$runtimes/installed"
fi
export PATH=$runtimes/node_modules/.bin:$PATH
