"""`check --file`, which needs no home."""

import pytest
from support import Machine

NOTES = """\
# Shop

- Rates are in `src/tax.py`,
  beside the cart
- Be kind to reviewers

| command | does |
|---|---|
| `make seed` | fills the database |

```sh
make serve
```

```python
import_rates("src/tax.py")
```
"""


@pytest.fixture
def nobody(tmp_path):
    return Machine(tmp_path / "no-home")


@pytest.fixture
def notes(shop):
    shop.commit({"src/tax.py": "x = 1\n", "Makefile": "seed:\nserve:\n", "AGENTS.md": NOTES}, days_ago=30)
    shop.commit({"src/tax.py": None, "Makefile": "seed:\n"}, days_ago=20)


def states(nobody, *files):
    results = nobody.json("check", "--file", *files)
    return {result["id"]: result["state"] for result in results if result["state"] != "unknown"}


def test_each_stale_line_is_named_and_no_home_is_made(nobody, notes):
    assert states(nobody, "AGENTS.md") == {
        "AGENTS.md:3": "stale",
        "AGENTS.md:9": "holds",
        "AGENTS.md:12": "stale",
    }
    result = nobody.run("check", "--file", "AGENTS.md")
    assert (result.code, "AGENTS.md:3: `src/tax.py` was removed in commit" in result.out) == (0, True)
    assert nobody.run("check", "--file", "AGENTS.md", "--strict").code == 1
    assert not nobody.root.exists()


def test_each_line_has_its_own_date_through_links_and_unsaved_edits(nobody, shop, notes):
    shop.commit({"AGENTS.md": "- Put new rates in `src/tax.py`\n\n" + NOTES}, days_ago=10)
    (shop.folder / "AGENTS.md").write_text(
        "Start with `make seed`.\n\n- Put new rates in `src/tax.py`\n\n" + NOTES
    )
    (shop.folder / "CLAUDE.md").symlink_to("AGENTS.md")
    found = states(nobody, "CLAUDE.md")
    assert (found["CLAUDE.md:1"], found.get("CLAUDE.md:3"), found["CLAUDE.md:7"]) == ("holds", None, "stale")


def test_paths_start_at_the_files_own_folder(nobody, shop):
    shop.commit({"web/CLAUDE.md": "See `src/a.ts`\n", "web/src/a.ts": "1", "api/src/a.ts": "2"})
    assert nobody.run("check", "--file", "web/CLAUDE.md", "--strict").code == 0
    shop.commit({"web/src/a.ts": None})
    assert states(nobody, "web/CLAUDE.md") == {"web/CLAUDE.md:1": "stale"}


def test_a_strict_run_does_not_pass_where_it_cannot_see(nobody, shop, notes, tmp_path):
    file = shop.clone(tmp_path / "ci", "--depth=1").folder / "AGENTS.md"
    assert states(nobody, file) == {}
    result = nobody.run("check", "--file", file, "--strict")
    assert (result.code, "shallow" in result.out) == (1, True)


def test_bad_files_are_named(nobody, shop, tmp_path):
    (tmp_path / "loose.md").write_text("See a.py\n")
    (tmp_path / "image.png").write_bytes(b"\x89PNG\0\0")
    assert "not in a git checkout" in nobody.json("check", "--file", tmp_path / "loose.md")[0]["reason"]
    for file, cause in [("gone.md", "no file"), (tmp_path, "not a file"), (tmp_path / "image.png", "binary")]:
        result = nobody.run("check", "--file", file)
        assert (result.code, cause in result.err) == (2, True)


def test_a_file_that_moved_with_its_package_still_holds(nobody, shop):
    package = {"CLAUDE.md": "- See `src/a.ts`\n- See `src/b.ts`\n", "src/a.ts": "1", "src/b.ts": "2"}
    shop.commit(package)
    shop.commit(dict.fromkeys(package) | {f"web/{name}": text for name, text in package.items()})
    shop.commit({"web/src/b.ts": None})
    assert states(nobody, "web/CLAUDE.md") == {"web/CLAUDE.md:1": "holds", "web/CLAUDE.md:2": "stale"}


TREE = """\
```
shop/
├── src/
│   ├── cart.py     # the cart
│   ├── tax.py
│   └── refunds.py  # never written
└── Makefile
```

```
plugin/
├── hooks.py
└── setup.py
```

- `cart.py`: the cart
- `tax.py`: rates
- `orders.py`: orders

```sh
make deploy
pytest src/test_one.py
./release.sh --check
```
"""


def test_missing_names_are_flagged_in_trees_lists_and_commands_but_not_in_examples(nobody, shop):
    shop.commit({"src/cart.py": "a", "src/tax.py": "b", "Makefile": "seed:\n", "AGENTS.md": TREE})
    stale = [one for one in nobody.json("check", "--file", "AGENTS.md") if one["state"] == "stale"]
    assert {one["line"]: one["reason"].partition(" never existed")[0] for one in stale} == {
        6: "`src/refunds.py`",
        18: "`orders.py`",
        21: "the make script `deploy`",
        23: "`release.sh`",
    }
