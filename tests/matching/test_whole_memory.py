"""What the dream does to a whole memory with the real models. The statements are model-written."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from dreamfold.memory.home import Home
from dreamfold.memory.matching.tiers import Tiers
from dreamfold.memory.matching.verdict import Pair
from dreamfold.memory.matching.words.merging import adds_detail
from matching.judging import model_files
from matching.test_bench import REPOSITORY, jsonl
from support import DREAMFOLD

HOOK = "The release hook pushes the `{}` branch together with the user's own push."
VERBS = "Allowed verbs for endpoints (`get`, `list`, `create`, `delete`{})"
SECOND, FIRST, QUESTION, BOTH = "the second", "the first", "a question", "both"
CHANGES = {
    Pair("The build disk is ok.", "The build disk is full."): {SECOND},
    Pair("The worker runs migrations.", "The worker runs migrations in order."): {SECOND},
    Pair("The worker runs migrations in order.", "The worker runs migrations."): {FIRST},
    Pair(HOOK.format("shop/snapshots"), HOOK.format("shop/checkpoints/v2")): {SECOND, QUESTION},
    Pair(VERBS.format(""), VERBS.format(", `archive`")): {SECOND},
    Pair(VERBS.format(", `archive`"), VERBS.format("")): {QUESTION},
    Pair(
        "**Seed data**: run `python tools/seed.py` after a reset",
        "**Seed data**: run `python tools/db/seed_all.py` after a reset",
    ): {SECOND},
    Pair(
        "`export` - Writes the bookings as CSV.",
        "`export` - Writes the bookings as CSV. It never includes passport numbers unless `--full` is given.",
    ): {SECOND},
    Pair(
        "Uploads are scanned by ClamAV, which takes 3 seconds.",
        "ClamAV scans each upload, in `workers/scan.py`.",
    ): {BOTH, QUESTION},
    Pair(
        "Commands: `ferry test` (Unit tests (excluding browser))",
        "Commands: `ferry test-all` (All tests (unit + browser))",
    ): {BOTH, QUESTION},
    Pair("Never push.", "Never push to the release branch."): {BOTH, QUESTION},
}
DENIED_IN_OTHER_LANGUAGES = [
    Pair("Cuma günleri canlı ortama dağıtım yapılır.", "Cuma günleri canlı ortama dağıtım yapılmaz."),
    Pair("Testler her gece otomatik calisir.", "Testler her gece otomatik calismaz."),
    Pair("Deploy tidak boleh dilakukan pada hari Jumat.", "Deploy boleh dilakukan pada hari Jumat."),
    Pair("Testit ajetaan joka yö palvelimella.", "Testejä ei ajeta joka yö palvelimella."),
    Pair("Migrace se spouští po nasazení.", "Migrace se nespouští po nasazení."),
]


@pytest.fixture
def tiers(tmp_path, monkeypatch):
    model_files()
    monkeypatch.delenv("DREAMFOLD_MODELS")
    return Tiers(Home(tmp_path / "home"), download=False)


def outcome(pair, judgement):
    if judgement.verdict == "same":
        return SECOND if adds_detail(*pair) else FIRST
    return {"update": SECOND, "unsure": QUESTION, "distinct": BOTH}[judgement.verdict]


def test_true_statements_side_by_side_all_stay(tiers, tmp_path):
    statements = Path(__file__).with_name("one_project.txt").read_text().splitlines()
    file = jsonl(tmp_path / "ferry.jsonl", *({"text": text} for text in statements))
    command = [sys.executable, "-m", "bench.quality", file, "--mistakes"]
    output = subprocess.check_output(command, cwd=REPOSITORY, text=True)
    total = re.search(
        r"all: (\d+) statements, 0 merged, 0 replaced, 0 no longer said .*, (\d+) questions", output
    )
    assert total, output
    assert int(total[1]) == len(statements)
    assert int(total[2]) <= 6, output


def test_renames_and_extended_lines_are_seen_and_no_merge_loses_a_word(tiers):
    found = dict(zip(CHANGES, map(outcome, CHANGES, tiers.judge(list(CHANGES))), strict=True))
    assert {pair: what for pair, what in found.items() if what not in CHANGES[pair]} == {}


def test_the_model_decides_nothing_in_a_language_that_it_cannot_read(tiers):
    verdicts = {judgement.verdict for judgement in tiers.judge(DENIED_IN_OTHER_LANGUAGES)}
    assert verdicts <= {"distinct", "unsure"}


def test_a_session_with_models_opens_no_connection_and_writes_only_to_the_home(tiers, tmp_path):
    """Python's own sockets are watched by an audit hook; a compiled library would leave files behind."""
    user, temporary, watcher, home = (
        tmp_path / name for name in ("person", "temporary", "watcher", "memory")
    )
    for folder in (user, temporary, watcher):
        folder.mkdir()
    seen = watcher / "seen"
    (watcher / "sitecustomize.py").write_text(f"""
import sys
def note(what):
    with open({str(seen)!r}, "a") as file:
        print(what, file=file)
def watch(event, arguments):
    if event.startswith("socket.") and event != "socket.gethostname":
        note(event)
    if event == "import" and arguments[0] in ("huggingface_hub", "hf_xet", "onnxruntime"):
        note(arguments[0])
sys.addaudithook(watch)
note("watching")
""")
    variables = {key: value for key, value in os.environ.items() if not key.startswith(("XDG_", "ORT_"))}
    paths = os.pathsep.join(filter(None, (str(watcher), os.environ.get("PYTHONPATH"))))
    variables |= {"HOME": str(user), "TMPDIR": str(temporary), "PYTHONPATH": paths}

    def run(*arguments):
        command = [DREAMFOLD, "--home", home, *arguments]
        return subprocess.check_output(command, cwd=user, env=variables, text=True)

    run("init")
    run("config", "background", "off")
    run("remember", "Guest sessions expire after 45 minutes.", "--project", "shop", "--at", "2026-03-01")
    run("remember", "A guest gets thrown out once 45 minutes have gone by.", "--project", "shop")
    run("dream")
    assert len(run("list", "--project", "shop").strip().split("45 minutes")) == 2
    assert "45 minutes" in run("search", "when is a visitor logged off?", "--project", "shop")
    run("brief", "--project", "shop")
    assert set(seen.read_text().split()) == {"watching"}
    assert [*user.iterdir(), *temporary.iterdir()] == []
