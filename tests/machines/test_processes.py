"""A hook's ancestor processes are recognised by name, wherever they are installed."""

import json
import shutil
import subprocess
import sys

import pytest

SHOW_PARENT = (
    "import json; from dreamfold.memory.processes import ancestors; print(json.dumps(ancestors()[0]))"
)


@pytest.mark.parametrize("interpreter", [None, "node"])
def test_a_path_with_spaces_is_one_program(tmp_path, interpreter):
    folder = tmp_path / "Library" / "Application Support" / "My Tools"
    folder.mkdir(parents=True)
    script = folder / "Gemini"
    script.write_text(f'"{sys.executable}" -c "{SHOW_PARENT}"; exit $?\n')
    shell = folder / (interpreter or "claude")
    shell.symlink_to(shutil.which("sh"))
    printed = subprocess.check_output([shell, script, "explain the -p flag"], start_new_session=True)
    _, program, arguments, has_terminal = json.loads(printed)
    assert program == ("gemini" if interpreter else "claude")
    assert (arguments, has_terminal) == ([str(script), "explain the -p flag"], False)
