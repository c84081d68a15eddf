# actionlint for the workflow, and two more gits: the least that is supported, and one with reftable.
# Debian has none of them, so they come from conda-forge. The gits stay off the PATH.
from_conda_forge() {
    local folder=$PWD/.venv/$1 program=$2
    shift 2
    [ -x "$folder/bin/$program" ] && return
    if ! command -v micromamba >/dev/null; then
        echo "micromamba is needed to install $*" >&2
        return 1
    fi
    micromamba create --quiet --yes --prefix "$folder" --channel conda-forge "$@"
}

from_conda_forge newest actionlint 'git>=2.48' actionlint
from_conda_forge least git git=2.31
export TEST_ACTIONLINT=$PWD/.venv/newest/bin/actionlint
export TEST_NEW_GIT=$PWD/.venv/newest/bin/git
export TEST_LEAST_GIT=$PWD/.venv/least/bin/git
