"""What a later release stores in a fleet is used, or refused with a request to upgrade."""

import json

import pytest
from dreamfold.memory.errors import DreamfoldError


def extend(crew, folder, change):
    """Change the only record in a folder, as a later release might."""
    store = crew.fleet("codex").store
    [(name, text)] = store.read_all(folder).items()
    change(values := json.loads(text))
    store.atomically(lambda: store.write(folder, name, json.dumps(values)), 5)


def test_an_added_field_survives_a_change_by_this_release(crew):
    crew.do("codex", "task submit", "Fix the cart")
    extend(crew, "fleet/tasks", lambda task: task.update(colour="red"))
    crew.do("claude", "task claim")
    [text] = crew.fleet("codex").store.read_all("fleet/tasks").values()
    assert json.loads(text)["colour"] == "red"
    assert "claude" in text


def test_a_review_with_added_fields_is_not_called_damaged(crew):
    crew.do("codex", "review request", "--to", "claude", "--summary", "Cart")
    extend(crew, "fleet/reviews/current", lambda record: record["review"].update(colour="red"))
    extend(crew, "fleet/reviews/current", lambda record: record["steps"][0].update(colour="red"))
    result = crew.attempt("claude", "review lgtm")
    assert (result.code, result.err) == (0, "")


def test_a_newer_format_is_refused_and_left_unchanged(crew):
    crew.do("codex", "task submit", "Fix the cart")
    running = crew.fleet("codex")
    extend(crew, "fleet/tasks", dict.clear)
    running.store.atomically(lambda: running.store.write("fleet", "format", "2\n"), 5)

    for command in (["task list"], ["task claim"], ["task submit", "Another"], ["inbox"]):
        refusal = crew.refusal("claude", *command)
        assert "upgrade Dreamfold" in refusal
        assert "damaged" not in refusal
    assert "a newer Dreamfold" in crew.run("fleet", "sweep").err
    with pytest.raises(DreamfoldError, match="a newer Dreamfold"):
        running.atomically(running.mark_present)
    assert list(running.store.read_all("fleet/tasks").values()) == ["{}"]
