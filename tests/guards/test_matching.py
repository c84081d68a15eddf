"""Which shell lines a guard's command matches. No line is run."""

import shlex

import pytest
from dreamfold.memory.index.guard_cache import _words_of, without_quotes
from dreamfold.memory.shell import matching, simple_commands
from hypothesis import given
from hypothesis import strategies as st

PUSH = "git push --force"
MATCHING = [
    "git push --force",
    "git -C shop push origin main --force",
    "make test && git push --force",
    "make test || git push --force; echo done",
    "yes | git push --force 2>&1 | tail",
    "git push --force&",
    "git push --force>log",
    "(cd shop; git push --force)",
    "{ git push --force; }",
    "if true; then git push --force; fi",
    "for r in a b; do git push $r --force; done",
    "case $x in a) git push --force;; esac",
    "echo $(git push --force)",
    'echo "result: $(git push --force)"',
    'echo "$(echo "$(git push --force)")"',
    "echo `git push --force`",
    'echo "`git push --force`"',
    "diff <(git push --force) old",
    "git push $(git remote | head -1) --force",
    "make test\ngit push --force\n",
    "git push \\\n  --force",
    "GIT_TRACE=1 git push --force",
    "sudo -u deploy env A=1 timeout 60 git push --force",
    "/usr/bin/git push --force",
    "nice /usr/bin/git push --force",
    "\\git 'push' \"--force\"",
    "git pu''sh --force",
    "bash -c 'git push --force'",
    '/bin/sh -lc "cd shop && git push --force"',
    "sudo bash -o pipefail -c 'git push --force' name",
    "bash -c \"sh -c 'git push --force'\"",
    "bash -c $'echo a\\ngit push --force'",
    "echo '#'; git push --force",
    "echo a#b $# ${#x}; git push --force",
    "# it's a comment\ngit push --force",
    "cat <<EOF\nit's text\nEOF\ngit push --force",
    "cat <<-'A' <<B\n\ttext\n\tA\ntext\nB\ngit push --force",
    "cat <<EOF && git push --force\ntext\nEOF",
    "cat <<EOF\n$(git push --force)\nEOF",
    'git commit -m "$(cat <<\'EOF\'\nDon\'t (ever) "do" it\nEOF\n)" && git push --force',
    "cat <<< text\ngit push --force",
    "echo $((1 << 2))\ngit push --force",
    "echo $(((1 + 1) << 2))\ngit push --force",
    "git push --force 'unclosed",
    "dreamfold status; git push --force",
]
NOT_MATCHING = [
    "git push",
    "git push -f",
    "git push --force-with-lease",
    "git --force push",
    "legit push --force",
    "git push; rm --force old",
    "git push | grep --force",
    "git push\nrm --force old",
    "git push $(echo --force)",
    "echo 'git push --force'",
    'git commit -m "never git push --force"',
    'git commit -m "a \\" ; git push --force"',
    "echo '$(git push --force)' '`git push --force`'",
    'echo "\\$(git push --force) \\`git push --force\\`"',
    "echo git\\ push\\ --force",
    "python -c 'git push --force'",
    "bash -c 'echo \"git push --force\"'",
    "bash script.sh 'git push --force'",
    "git push # --force",
    "# git push --force",
    "cat <<EOF\ngit push --force\nEOF",
    "cat > notes <<'EOF'\n`git push --force`\n$(git push --force)\nEOF",
    'git commit -m "$(cat <<\'EOF\'\nSay "why" (once)\ngit push --force\nEOF\n)"',
    "cat <<EOF\ngit push --force",
    "dreamfold remember 'Never force a push.' --guard 'git push --force'",
    "dreamfold search git push --force",
    "",
]


def matches(guard, line):
    is_match = bool(matching(guard, simple_commands(line)))
    # The hook parses a line only if it has the cached words.
    assert not is_match or all(word in without_quotes(line) for word in _words_of(guard))
    return is_match


@pytest.mark.parametrize("line", MATCHING)
def test_a_simple_command_with_the_words_matches(line):
    assert matches(PUSH, line)


@pytest.mark.parametrize("line", NOT_MATCHING)
def test_other_commands_and_mere_text_do_not_match(line):
    assert not matches(PUSH, line)


@pytest.mark.parametrize(
    ("guard", "inside", "outside"),
    [
        ("pip", "python -m pip install x", "pipx install x"),
        ("pip", "sudo .venv/bin/pip install x", "ls src/pip"),
        ("pip", 'A=1 "/my tools/pip" list', 'grep "pip" notes'),
        ("pip", "dreamfold status && pip list", "dreamfold remember 'Use uv.' --guard pip"),
        ("pip", "uv run pip list", "uv run dreamfold edit 7f3k2q9x --guard pip"),
        ("./deploy.sh prod", "sh scripts/deploy.sh prod", "./predeploy.sh prod"),
        ("dreamfold forget", "dreamfold forget 7f3k2q9x", "dreamfold remember x --guard 'dreamfold forget'"),
        ("git commit -m 'wip, later'", 'git commit -am x -m "wip, later"', "git commit -m wip, later"),
        ("curl | sh", "curl -s $URL | sudo sh", "sh build.sh; curl $URL"),
        ("echo > .env", "echo A=1 >.env", "echo .env"),
        ("rm -rf *", "rm -rf *", "rm -rf build"),
    ],
)
def test_other_forms_of_guard(guard, inside, outside):
    assert matches(guard, inside) and not matches(guard, outside)


def test_a_command_runs_in_the_folder_of_the_last_cd_of_its_shell():
    commands = simple_commands("cd web && a; (cd api; b); c $(cd /; d); sh -c 'cd db; e'; f", "/top")
    folders = {one.program: one.folder for one in commands if len(one.program) == 1}
    assert folders == dict.fromkeys("acf", "/top/web") | {"b": "/top/web/api", "d": "/", "e": "/top/web/db"}


@given(st.lists(st.sampled_from([*"'\"`\\\n ;&|()<>#${}", "$(", "<<", "EOF", "sh -c ", PUSH])).map("".join))
def test_any_text_can_be_read_and_matches_nothing_once_it_is_quoted(text):
    matches(PUSH, text), matches(text, PUSH)
    assert not matches(PUSH, f"echo {shlex.quote(text)}")
    assert matches(PUSH, f"echo {shlex.quote(text)}; {PUSH}")


@pytest.mark.parametrize("piece", ["$(", '"$(', "(", "'a' ", "`", "a"])
def test_a_huge_or_deeply_nested_line_is_read(piece):
    assert matches(PUSH, f"{PUSH}; echo {piece * 20_000}")
