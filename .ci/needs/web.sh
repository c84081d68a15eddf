# Chromium for the page's tests, and axe, which checks its accessibility.
need chromium chromium
need npm npm

axe=$PWD/.venv/axe
if [ ! -f "$axe/node_modules/axe-core/axe.min.js" ]; then
    mkdir -p "$axe"
    npm install --prefix "$axe" --no-audit --no-fund --loglevel=error axe-core@4.14.1
fi
