"""Search: by words, by meaning, and over what no dream has seen yet."""

import json
import subprocess
import sys

import pytest
from dreamfold.jobs.change import looking
from dreamfold.memory.home import Home
from dreamfold.memory.index.view import view_of
from dreamfold.memory.matching.models.embedder import load_embedder
from dreamfold.memory.recall import semantic_search
from dreamfold.memory.recall.search import Searcher
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

FACTS = [
    "The storefront reads `API_URL` at start.",
    "The admin app needs `ADMIN_API_URL`, an API URL of its own.",
    "Rebases are pushed with `--force-with-lease`.",
    "The seed script wipes the database if given `--force`.",
    "The SDK is pinned to v1.2.3.",
    "Old kiosks still speak protocol v1.2 only.",
    "Uploads fail with ECONNRESET when the proxy restarts.",
    "The importer dies with `too many open files in system` on big catalogues.",
    "Files that are open in the system editor are too many to count.",
    "Invoices can be exported as a report.",
    "Parcels leave through the port of Rotterdam.",
    "Customers may send goods back within 30 days.",
    "部署前必须运行数据库迁移",
    "本番環境のログは三十日間保存する",
    "Every label that a shopper sees goes through `t()`.",
    "Don't print `T` in dates.",
]


@pytest.fixture(params=["pending", "dreamed"])
def shop(request, machine):
    machine.json("wrap-up", "--project", "shop", "--items", json.dumps(FACTS))
    if request.param == "dreamed":
        machine.dream()
    return machine


@pytest.fixture
def models(monkeypatch, machine):
    """Turns the embedder on; ask for it after the fixtures that dream."""
    monkeypatch.delenv("DREAMFOLD_MODELS")
    return load_embedder(machine.home, download=True)


def found(machine, query, *options):
    return [entry["text"] for entry in machine.json("search", query, *(options or ("--project", "shop")))]


EXACT = {
    "API_URL": FACTS[0],
    "ADMIN_API_URL": FACTS[1],
    "--force-with-lease": FACTS[2],
    "--force": FACTS[3],
    "v1.2.3": FACTS[4],
    "v1.2": FACTS[5],
    "econnreset": FACTS[6],
    "why does exporting invoices as a report give ECONNRESET?": FACTS[6],
    "too many open files in system": FACTS[7],
    "OSError: [Errno 23] Too many open files in system: '/tmp/x'": FACTS[7],
    "t()": FACTS[14],
    "迁移": FACTS[12],
    "移": FACTS[12],
    "怎么做数据库迁移？": FACTS[12],
    "ログの保存": FACTS[13],
}


def test_identifier_or_error_finds_its_entry_first(shop):
    assert {query: found(shop, query)[0] for query in EXACT} == EXACT


def test_identifier_or_error_beats_meaning(shop, models):
    assert {query: found(shop, query)[0] for query in EXACT} == EXACT


def test_word_finds_its_forms_and_not_the_words_that_contain_it(shop):
    assert found(shop, "port") == [FACTS[10]]
    assert found(shop, "uploading") == [FACTS[6]]
    assert found(shop, "Rotter") == [FACTS[10]]


def test_question_without_a_shared_word_is_answered_by_meaning(shop, models):
    assert found(shop, "what is our refund policy?")[0] == FACTS[11]
    assert found(shop, "xqzvw") == []


def test_wordings_that_were_folded_into_an_entry_still_lead_to_it(machine, monkeypatch):
    machine.remember("Pager rotations change on Mondays.")
    kept = machine.remember("Kestrel owns the green path.")
    repeat = machine.remember("Team Kestrel is responsible for payments.", session="other")
    machine.json("relate", repeat, "same", kept)
    machine.dream()
    monkeypatch.delenv("DREAMFOLD_MODELS")
    load_embedder(machine.home, download=True)
    assert "Kestrel" in found(machine, "who handles billing?")[0]


def test_search_embeds_a_bounded_amount_and_the_next_goes_on(shop, models, monkeypatch):
    monkeypatch.setattr(semantic_search, "_MOST_NEW_CHARACTERS", 200)
    known = []
    for _ in range(6):
        assert found(shop, "parcels leave from where?")[0] == FACTS[10]
        known.append(sum(map(load_embedder(shop.home, download=False).knows, FACTS)))
    assert 0 < known[0] < known[1] < known[-1] == len(FACTS)


def test_one_word_loads_no_model(shop, models):
    script = (
        "import sys; from dreamfold.frontends.cli.main import main; main(); print('numpy' in sys.modules)"
    )
    command = [sys.executable, "-c", script, "search", "Rotterdam", "--project", "shop", "--home", shop.root]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "Rotterdam" in printed
    assert printed.endswith("False\n")


def test_missing_or_damaged_model_leaves_words(shop, monkeypatch, tmp_path):
    monkeypatch.delenv("DREAMFOLD_MODELS")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "no-models"))
    assert found(shop, "which port do parcels use?")[0] == FACTS[10]
    assert not (tmp_path / "no-models").exists()
    (tmp_path / "model").mkdir()
    for name in ("config.json", "tokenizer.json", "model.onnx"):
        (tmp_path / "model" / name).write_text('{"dim": 4}')
    shop.home.configure(embedding_model=str(tmp_path / "model"))
    result = shop.run("search", "which port do parcels use?", "--project", "shop")
    assert FACTS[10] in result.out
    assert "searched by words alone" in result.err


def test_project_sees_itself_and_the_org_until_widened(machine):
    machine.remember("The shop caches in Redis.")
    machine.remember("Redis needs a password everywhere.", project=None)
    machine.remember("The blog queues mail in Redis.", project="blog")
    assert sorted(found(machine, "redis")) == [
        "Redis needs a password everywhere.",
        "The shop caches in Redis.",
    ]
    assert len(found(machine, "redis", "--all-projects")) == 3
    assert len(found(machine, "redis", "--all-projects", "--limit", "1")) == 1
    assert 'did you mean "shop"' in machine.run("search", "redis", "--project", "shpo").err


def test_what_is_replaced_forgotten_or_expired_is_not_found(machine):
    machine.remember("The dev server listens on port 7100", at="2020-01-01")
    forgotten = machine.remember("The mail server is in the basement.")
    machine.remember("The build server is down for repairs.", until="2020-02-01")
    machine.dream()
    machine.json("forget", forgotten)
    machine.remember("The dev server listens on port 7200")
    assert found(machine, "server") == ["The dev server listens on port 7200"]


def test_id_ref_and_reason_find_their_entry(machine):
    event = machine.remember("Carts live in Redis.", ref="PR-412", why="Sessions outgrew memcached.")
    machine.dream()
    for query in (event, machine.entries()[0]["id"], "PR-412", "memcached"):
        assert found(machine, query) == ["Carts live in Redis."]


def test_running_searcher_sees_every_kind_of_change(machine):
    searcher = Searcher(machine.home)

    def texts():
        return sorted((view.text, view.status) for view in searcher.search("redis", ["shop", None]))

    assert texts() == []
    machine.remember("Carts live in Redis.")
    assert texts() == [("Carts live in Redis.", "pending")]
    machine.dream()
    assert texts() == [("Carts live in Redis.", "active")]
    machine.write("projects/shop/memory/ops.md", "## Redis\n- It is flushed on Sundays.\n")
    assert texts() == [("Carts live in Redis.", "active"), ("It is flushed on Sundays.", "active")]
    facts = "projects/shop/memory/project_facts.md"
    machine.write(facts, machine.read(facts).replace("Redis", "Mongo"))
    assert texts() == [("It is flushed on Sundays.", "active")]


def test_search_needs_no_index_and_writes_nothing(shop):
    (shop.home.local / "index.sqlite").write_bytes(b"not a database")
    before = {path: path.stat().st_mtime_ns for path in shop.root.rglob("*")}
    assert found(shop, "ECONNRESET") == [FACTS[6]]
    assert {path: path.stat().st_mtime_ns for path in shop.root.rglob("*")} == before


_SYNTAX = st.sampled_from(
    ['"', "'", "*", "NEAR(", " AND ", " OR ", "NOT ", "^", "terms:", "\0", "\udcff", "`", "port", "-"]
)


@settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(_SYNTAX | st.text(max_size=4), max_size=6).map("".join))
def test_any_text_is_a_query(shop, query):
    assert {view.text for view in Searcher(Home(shop.root)).search(query)} <= set(FACTS)


def test_bad_usage_names_its_cause(machine):
    assert "1 or more" in machine.run("search", "x", "--limit", "0").err
    assert "--projcet" in machine.run("search", "x", "--projcet", "shop").err
    assert machine.run("search").code == 2
    assert machine.json("search", "") == []


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("Ротация паролей выполняется ежеквартально.", "пароль"),
        ("Passwörter werden jährlich getauscht.", "Passwort"),
        ("Şifrelerin süresi doksan gündür.", "şifre"),
        ("Las migraciones corren de noche.", "migración"),
        ("비밀번호를 매달 바꾼다.", "비밀번호"),
    ],
)
def test_word_finds_its_forms_in_other_languages(shop, text, query):
    shop.remember(text)
    assert found(shop, query) == [text]
    shop.dream()
    assert found(shop, query) == [text]


def test_cues_and_steps_find_their_entry(machine):
    machine.remember("To ship:", cue="publish", steps="1. Run `make dist`.")
    assert found(machine, "publishing") == found(machine, "make dist") == ["To ship:"]


def test_all_matches_are_counted_and_can_take_in_retired_entries(machine):
    machine.write(
        "projects/shop/memory/ops.md", "".join(f"- Kiosk {n} is in hall {n}.\n" for n in range(170))
    )
    broken = machine.remember("The kiosk in the yard is broken.")
    machine.dream()
    machine.json("forget", broken)
    state = looking(machine.home).state
    everything = [view_of(entry) for entry in state.entries.values()]
    searcher = Searcher(machine.home)
    assert len(searcher.all_matches("kiosk")) == 170
    matches = searcher.all_matches("broken kiosks", also=everything)
    assert len(matches) == 171 and matches[0].status == "forgotten"
