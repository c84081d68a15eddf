# The real prettier and markdownlint, as editors run them over curated files. They need Node 20 or later.
need npm npm

formatters=$PWD/.venv/formatters
formatter_packages="prettier@3.10.3 markdownlint-cli@0.48.0"
if [ "$(node -p 'parseInt(process.versions.node)')" -lt 20 ]; then
    formatter_packages+=" node@20"
fi
if [ "$(cat "$formatters/installed" 2>/dev/null)" != "$formatter_packages" ]; then
    mkdir -p "$formatters"
    # shellcheck disable=SC2086  # one word for each package
    npm install --prefix "$formatters" --no-audit --no-fund --loglevel=error $formatter_packages
    echo "$formatter_packages" >"$formatters/installed"
fi
export PATH=$formatters/node_modules/.bin:$PATH
