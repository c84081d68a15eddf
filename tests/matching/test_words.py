"""The judge that needs no model, and the text functions that hooks rely on."""

import subprocess
import sys

import pytest
from dreamfold.memory.matching.text import normalise, terms
from dreamfold.memory.matching.verdict import Pair
from dreamfold.memory.matching.words.judge import WordJudge
from dreamfold.memory.matching.words.merging import adds_detail
from hypothesis import given
from hypothesis import strategies as st
from matching.judging import CASES

PIECES = [
    "the",
    "not",
    "is",
    "port",
    "80",
    "5",
    "s",
    "`a`",
    "x-y",
    ",",
    ".",
    "(",
    ")",
    "-",
    "是",
    "ない",
    "from",
    "to",
    "on",
    "now",
    "A",
    "**",
    "1.2.3",
    "12:30",
    "%",
    "use",
    "that",
]
statements = st.text(max_size=60) | st.lists(st.sampled_from(PIECES), max_size=12).map(" ".join)


def judge(old, new):
    return WordJudge().judge([Pair(old, new)])[0]


@pytest.mark.parametrize("pair", CASES, ids=lambda pair: pair.new)
def test_each_kind_of_trap_gets_its_verdict(pair):
    assert judge(*pair).verdict in CASES[pair]


def test_the_reason_names_the_values():
    assert (
        judge("The lock expires after 90 s.", "The lock expires after 2 min.").reason == "90 s became 2 min"
    )


@given(statements, statements)
def test_any_two_texts_get_a_verdict_with_a_short_reason(old, new):
    judgement = judge(old, new)
    assert 0 <= judgement.confidence <= 1
    assert 0 < len(judgement.reason) <= 100
    assert judge(old, old).verdict == "same"


@given(st.integers(0, 99999), st.integers(0, 99999))
def test_a_changed_number_is_never_a_repeat(old, new):
    form = "Each tenant may open {} connections to the pool, according to the contract."
    assert judge(form.format(old), form.format(new)).verdict == ("same" if old == new else "update")


def test_very_long_statements_are_judged():
    words = [f"word{number}" for number in range(3000)]
    assert judge(" ".join(words), " ".join(reversed(words))).verdict == "unsure"
    assert judge(" ".join(words[:2000]), " ".join(words[1000:])).verdict != "same"


def test_the_normal_form_drops_only_case_spacing_and_markup():
    assert normalise("  Run **`make  Test`**. ") == normalise("run make test")
    assert normalise("Use `ls -r`") != normalise("Use `ls -R`")
    assert normalise("Say *why*, at <https://example.com>") == normalise("Say _why_, at https://example.com")
    assert normalise("Skip `_tmp_` and *tmp*.log") == "skip _tmp_ and *tmp*.log"
    assert normalise("Ignore *.log") != normalise("Ignore .log")


def test_terms_are_stems_and_the_parts_of_identifiers():
    assert terms("The retries of `maxPoolSize`") == ["retri", "maxpools", "maximum", "pool", "size"]
    assert "迁移" in terms("先运行数据库迁移")


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        ("Backups are encrypted with GPG.", True),
        ("Backups are encrypted in transit.", True),
        ("Backups are encrypted in full.", True),
        ("Full backups are encrypted.", True),
        ("Please note that backups really are encrypted.", False),
        ("Backups use GPG.", False),
        ("Backups are not encrypted with GPG.", False),
    ],
)
def test_only_a_wording_that_says_more_adds_detail(new, expected):
    assert adds_detail("Backups are encrypted.", new) is expected


def test_judging_by_words_loads_no_heavy_library(tmp_path):
    script = f"""
import sys
from dreamfold.memory.home import Home
from dreamfold.memory.matching.tiers import Pair, Tiers
tiers = Tiers(Home({str(tmp_path)!r}))
tiers.shortlist().add("a", "The wiki is slow.")
tiers.judge([Pair("The wiki is slow.", "Our wiki is rather slow today.")])
print(*{{"numpy", "tokenizers", "huggingface_hub"}} & set(sys.modules), tiers.notes)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_without_the_compiled_stemmer_the_terms_are_the_same():
    text = "Generously retried deployments kept dying; the skies were agreed on"
    script = f"""
import sys
sys.modules["Stemmer"] = None
from dreamfold.memory.matching.text import terms
print(*terms({text!r}))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == terms(text)


def test_a_heading_on_one_side_does_not_turn_a_doubt_into_a_replacement():
    old, new = (f"Run the {name} checks before a release." for name in ("Playwright", "Lighthouse"))
    verdicts = WordJudge().judge([Pair(old, new), Pair(old, f"How we work: {new}")])
    assert verdicts[0].verdict == verdicts[1].verdict != "update"
