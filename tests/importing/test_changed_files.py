"""Imported lines are dated by git blame, and lines that are later removed raise a question."""

from support import git

RULES = "- Never push to main.\n- Carts live in Redis.\n- The dev server listens on port 7100.\n"


def questions(machine):
    return {
        one["entries"][0]["text"]: one["id"] for one in machine.json("review") if one["type"] == "dropped"
    }


def rewrite(machine, file, text, *flags):
    file.parent.mkdir(exist_ok=True)
    file.write_text(text)
    return machine.json("import", file, *flags)


def test_a_line_that_went_is_asked_about_once_and_stays_until_the_answer(machine, shop):
    file = shop / "CLAUDE.md"
    rewrite(machine, file, RULES)
    machine.dream()
    shorter = "- The dev server listens on port 7100.\n"
    assert len(rewrite(machine, file, shorter, "--dry-run")["dropped"]) == 2
    assert not questions(machine)
    rewrite(machine, file, shorter)
    asked = questions(machine)
    assert len(machine.texts()) == 3
    machine.json("answer", asked["Carts live in Redis."], "accept")
    machine.json("answer", asked["Never push to main."], "reject")
    assert machine.json("import", file)["dropped"] == []
    assert machine.texts() == ["Never push to main.", "The dev server listens on port 7100."]


def test_a_line_that_went_before_any_dream_is_asked_about_and_can_return(machine, shop):
    file, shorter = shop / "CLAUDE.md", RULES.partition("\n")[2]
    rewrite(machine, file, RULES)
    for text, expected in (
        (shorter, ["Never push to main."]),
        (RULES, []),
        (shorter, ["Never push to main."]),
    ):
        rewrite(machine, file, text)
        machine.dream()
        assert list(questions(machine)) == expected


def test_a_changed_value_replaces_and_a_new_sibling_does_not(machine, shop):
    file = shop / "CLAUDE.md"
    rewrite(machine, file, RULES)
    machine.dream()
    rewrite(machine, file, RULES.replace("7100", "7200") + "- Carts live in Valkey.\n")
    machine.dream()
    assert machine.texts() == [
        "Carts live in Redis.",
        "Carts live in Valkey.",
        "Never push to main.",
        "The dev server listens on port 7200.",
    ]
    assert not questions(machine)


def test_what_another_file_or_an_agent_also_says_is_not_asked_about(machine, shop):
    rewrite(machine, shop / "CLAUDE.md", RULES)
    rewrite(machine, shop / "AGENTS.md", "- Never push to main.\n")
    rewrite(machine, shop / "api/CLAUDE.md", "- Handlers are short.\n")
    machine.remember("Carts live in Redis.", project="web-shop")
    machine.dream()
    dropped = rewrite(machine, shop / "CLAUDE.md", "")["dropped"]
    assert [entry["text"] for entry in dropped] == ["The dev server listens on port 7100."]


def test_a_deleted_file_is_asked_about_and_a_moved_one_is_not(machine, shop):
    rewrite(machine, shop / "api/CLAUDE.md", "- Handlers are short.\n")
    rewrite(machine, shop / "DECISIONS.md", "- Prices are in cents.\n")
    machine.dream()
    (shop / "api/CLAUDE.md").unlink()
    (shop / "DECISIONS.md").rename(shop / "api/DECISIONS.md")
    result = machine.json("import", shop)
    assert (result["added"], list(questions(machine))) == (0, ["Handlers are short."])


def test_a_fresh_clones_lines_are_dated_by_git(machine, shop, tmp_path, monkeypatch):
    text = ""
    for day, line in (("2024-03-01", "Carts live in Redis."), ("2025-06-02", "Prices are in cents.")):
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"{day}T12:00:00Z")
        (shop / "CLAUDE.md").write_text(text := f"{text}- {line}\n")
        git(shop, "add", ".")
        git(shop, "commit", "-m", "Note it")
    git(tmp_path, "clone", shop, "clone")
    rewrite(machine, tmp_path / "clone/CLAUDE.md", f"- Use uv.\n{text}")
    machine.dream()
    days = {entry["text"]: entry["first_seen"][:10] for entry in machine.entries()}
    assert days.pop("Use uv.") > "2025-06-02"
    assert days == {"Carts live in Redis.": "2024-03-01", "Prices are in cents.": "2025-06-02"}


def test_an_entry_with_its_scope_in_its_text_gives_way_to_one_with_paths(machine, shop):
    for text in ("In api/: Handlers are short.", "In api/: Bodies are logged."):
        machine.remember(text, project="web-shop", agent="import", ref="CLAUDE.md")
    machine.dream()
    machine.json("forget", next(one["id"] for one in machine.entries() if "logged" in one["text"]))
    result = rewrite(machine, shop / "api/CLAUDE.md", "- Handlers are short.\n- Bodies are logged.\n")
    machine.dream()
    assert result["dropped"] == machine.json("review") == []
    assert [(one["text"], one["paths"]) for one in machine.entries()] == [("Handlers are short.", ["api/**"])]
