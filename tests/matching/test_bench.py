"""The quality benchmark, and the shipped weights on the held-out pairs."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]
PORT = "The docs server listens on port {}."


def bench(*arguments):
    command = [sys.executable, "-m", "bench.quality", "--no-models", *arguments]
    return subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True)


def jsonl(path, *rows):
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return path


def rows(output, name):
    """The cells of each table row that starts with the name."""
    return [line.split(name)[1].split()[:5] for line in output.splitlines() if line.strip().startswith(name)]


def test_pairs_are_scored_by_trap_beside_the_baselines(tmp_path):
    pairs = jsonl(
        tmp_path / "pairs.jsonl",
        {"old": PORT.format(1), "new": PORT.format(1).upper(), "label": "same"},
        {"old": PORT.format(1), "new": PORT.format(2), "label": "update", "trap": "value"},
        {"old": "The relay calls the hub.", "new": "The hub calls the relay.", "label": "distinct"},
    )
    output = bench(pairs).stdout
    assert rows(output, "exact match") == [["100.0%", "0.0%", "0.0%", "0.0%", "0.0%"]]
    assert rows(output, "plain rapidfuzz") == [["100.0%", "0.0%", "0.0%", "100.0%", "0.0%"]]
    assert rows(output, "words alone") == [["100.0%", "100.0%", "100.0%", "0.0%", "33.3%"]]
    assert rows(output, "update: value (1)") == [["-", "100.0%", "100.0%", "0.0%", "0.0%"]]


def test_a_stream_shows_what_was_lost_doubled_or_left_outdated(tmp_path):
    beliefs = [
        (PORT.format(1), "port-1", None),
        (PORT.format(2), "port-2", "port-1"),
        (PORT.format(3), "mislabelled", None),
        ("Lunch is at noon.", "lunch", None),
        ("We eat around midday.", "lunch", None),
        ("Tabs are banned.", "tabs", None),
        ("Indent however you like.", "free", "tabs"),
    ]
    events = [
        {
            "at": f"2026-03-{2 + 2 * day:02}T10:00:00Z",
            "project": "shop",
            "text": text,
            "truth": truth,
            "replaces": old,
        }
        for day, (text, truth, old) in enumerate(beliefs)
    ]
    output = " ".join(bench(jsonl(tmp_path / "stream.jsonl", *events)).stdout.split())
    assert "lost: 1 port-2 duplicates: 1 lunch outdated: 1 tabs outdated and unmarked: 1 tabs" in output


def test_a_whole_memory_lists_each_merge_and_replacement_and_counts_what_is_no_longer_said(tmp_path):
    texts = [
        "Retry 3 times.",
        "Retry 5 times.",
        "The worker runs migrations.",
        "The worker runs migrations in order.",
    ]
    output = bench(jsonl(tmp_path / "shop.jsonl", *({"text": text} for text in texts))).stdout
    assert "all: 4 statements, 1 merged, 1 replaced, 1 no longer said (25.0%), 0 questions" in output
    listed = " ".join(output.split())
    assert f"replaced, and no longer said: {texts[0]} {texts[1]} merged: {texts[2]} {texts[3]}" in listed


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("{", "bad.jsonl:1: this is not JSON"),
        ('{"old": "a", "new": "b", "label": "like"}', '"like" is none of'),
    ],
)
def test_a_bad_file_is_refused_with_its_line(tmp_path, content, cause):
    (tmp_path / "bad.jsonl").write_text(content)
    done = bench(tmp_path / "bad.jsonl")
    assert (done.returncode, cause in done.stderr) == (2, True)


def test_words_alone_fold_many_unseen_short_pairs_and_almost_none_wrongly():
    ((folded, replaced, _, wrong, _),) = rows(bench().stdout.partition("short, unseen")[2], "words alone")
    assert float(folded[:-1]) >= 25
    assert float(replaced[:-1]) >= 15
    assert float(wrong[:-1]) <= 0.5
