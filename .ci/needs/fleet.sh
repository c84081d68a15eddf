# A real Redis server, which the tests start on a socket of their own, and OACP's own command.
command -v valkey-server >/dev/null || need redis-server redis-server

oacp=$PWD/.venv/oacp
if [ ! -x "$oacp/bin/oacp" ]; then
    .venv/bin/python -m venv "$oacp"
    "$oacp/bin/pip" install --quiet oacp-cli==0.5.4
fi
mkdir -p "$oacp/path"
ln -sf "$oacp/bin/oacp" "$oacp/path/oacp"
export PATH=$oacp/path:$PATH
