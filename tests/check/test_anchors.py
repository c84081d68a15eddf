"""Which changes to the code make a statement stale, and which do not."""

import json

import pytest
from dreamfold.memory.anchors.anchor import KINDS, Anchor
from dreamfold.memory.anchors.checking import CheckedStatement, examine
from dreamfold.memory.anchors.git import Repository
from dreamfold.memory.anchors.history import History
from dreamfold.memory.anchors.kinds import kind_of
from dreamfold.memory.anchors.names import names_in

TAX = "def add_tax(price):\n    return price * 2\n"
RENAMED_TAX = TAX.replace("add_tax", "with_tax")


def package(**sections):
    return {"package.json": json.dumps(sections, indent=2)}


def finding(shop, text, before, *changes):
    then = shop.commit(before)
    for change in changes:
        shop.commit(change)
    with Repository(shop.folder) as repository:
        return examine(History(repository, repository.head()), [CheckedStatement(text, (then,))])[0]


STALE = {
    "file removed": (
        "Prices are in src/tax.py",
        {"src/tax.py": TAX},
        {"src/tax.py": None},
        "`src/tax.py` was removed",
    ),
    "file renamed": (
        "See `src/tax.py:2`",
        {"src/tax.py": TAX},
        {"src/tax.py": None, "lib/vat.py": TAX},
        "renamed to `lib/vat.py`",
    ),
    "folder renamed": (
        "Code is in `src/cart/`",
        {"src/cart/a.py": TAX},
        {"src/cart/a.py": None, "src/basket/a.py": TAX},
        "renamed to `src/basket/`",
    ),
    "glob": (
        "Edit `sql/*.sql` first",
        {"sql/a.sql": "x", "sql/b.py": "y"},
        {"sql/a.sql": None},
        "`sql/*.sql` was removed",
    ),
    "link": ("Read [the guide](docs/tax.md)", {"docs/tax.md": "x"}, {"docs/tax.md": None}, "docs/tax.md"),
    "a ban on editing": (
        "Never edit `gen/api.ts` by hand",
        {"gen/api.ts": "x"},
        {"gen/api.ts": None},
        "gen/api.ts",
    ),
    "the outcome of a rename": (
        "`sum_tax` was renamed to `add_tax`",
        {"tax.py": TAX},
        {"tax.py": ""},
        "`add_tax`",
    ),
    "function renamed": (
        "Call add_tax for totals",
        {"tax.py": TAX},
        {"tax.py": RENAMED_TAX},
        "renamed to `with_tax`",
    ),
    "name lingers": (
        "Call `add_tax()` for totals",
        {"tax.py": TAX},
        {
            "tax.py": '# add_tax is gone\n"""Once add_tax."""\nwarn("do not call add_tax any more")\n',
            "CHANGELOG.md": "add_tax",
            "tests/test_tax.py": "def add_tax(): pass",
            "bot.yml": "prompt: Tell the user that add_tax is what they need",
        },
        "`add_tax` remains only in comments or messages of tax.py",
    ),
    "variable": (
        "Set SHOP_DSN first",
        {"db.go": 'os.Getenv("SHOP_DSN")\n'},
        {"db.go": 'os.Getenv("SHOP_URL")\n'},
        "renamed to `SHOP_URL`",
    ),
    "flag": ("Pass --dry-run first", {"cli.py": 'add("--dry-run")\n'}, {"cli.py": "add()\n"}, "`--dry-run`"),
    "string with a slash": (
        "It pushes `shop/state`",
        {"a.go": 'b := "shop/state"\n'},
        {"a.go": 'b := "shop/state-v2"\n'},
        "`shop/state`",
    ),
    "make target": (
        "Run make seed first",
        {"Makefile": "seed: db\n\tx\n"},
        {"Makefile": "fill: db\n\tseed\n"},
        "renamed to `make fill`",
    ),
    "npm script": (
        "Run `pnpm test:e2e`",
        package(scripts={"test:e2e": "x"}),
        package(scripts={}),
        "`pnpm test:e2e`",
    ),
    "dependency": (
        "Tests run with Jest",
        package(devDependencies={"jest": "29"}),
        package(),
        "dependency `Jest`",
    ),
    "version": (
        "We are on React 18",
        package(dependencies={"react": "^18.2"}),
        package(dependencies={"react": "^19.0"}),
        "version 19.0, and was at 18",
    ),
    "toolchain": (
        "Needs Python 3.10",
        {"pyproject.toml": '[project]\nrequires-python = ">=3.10"'},
        {"pyproject.toml": '[project]\nrequires-python = ">=3.12"'},
        "3.12, and was at 3.10",
    ),
    "named setting": (
        "`MAX_ITEMS` is 50",
        {"a.rs": "const MAX_ITEMS: u32 = 50;"},
        {"a.rs": "const MAX_ITEMS: u32 = 80;"},
        "is 80, and was 50",
    ),
    "default of a variable": (
        "SHOP_TTL defaults to 30",
        {"a.py": 'getenv("SHOP_TTL", "30")'},
        {"a.py": 'getenv("SHOP_TTL", "60")'},
        "is 60, and was 30",
    ),
    "described setting": (
        "The API listens on port 8080",
        {"app.yml": "port: 8080\n"},
        {"app.yml": "port: 9090\n"},
        "is 9090, and was 8080",
    ),
    "text setting": (
        "`region` is `eu-west-1`",
        {"a.toml": 'region = "eu-west-1"'},
        {"a.toml": 'region = "eu-north-1"'},
        "is eu-north-1",
    ),
    "default of a field": (
        "`max_items` (default: `50`)",
        {"a.py": "class Cart:\n    max_items: int = 50\n"},
        {"a.py": "class Cart:\n    max_items: int = 80\n"},
        "is 80, and was 50",
    ),
    "version of an image": (
        "It runs on Node 20",
        {"Dockerfile": "FROM node:20-alpine\n"},
        {"Dockerfile": "FROM node:22-alpine\n"},
        "version 22, and was at 20",
    ),
    "version in a workflow": (
        "CI uses Go 1.22",
        {".github/workflows/ci.yml": "  go-version: '1.22'\n"},
        {".github/workflows/ci.yml": "  go-version: '1.24'\n"},
        "version 1.24, and was at 1.22",
    ),
    "module of a function": (
        "Call `shop.cart.tax.add_tax()`",
        {"shop/cart/tax.py": TAX},
        {"shop/cart/tax.py": None, "shop/money.py": TAX},
        "renamed to `shop/money.py`",
    ),
    "entry point": (
        "Run `uv run seed-shop` first",
        {"pyproject.toml": '[project.scripts]\nseed-shop = "a:b"'},
        {"pyproject.toml": '[project.scripts]\nfill-shop = "a:b"'},
        "renamed to `fill-shop`",
    ),
}

NOT_STALE = {
    "a name that a library has too": (
        "Log with `info()`",
        {"log.js": "export function info(x) {}\n"},
        {"log.js": "console.info(1)\n"},
    ),
    "a test's own variable": (
        "Make a `spareCart` first",
        {"a.test.js": "const spareCart = 1"},
        {"a.test.js": ""},
    ),
    "one of several files of a name": (
        "Each `plugin.py` has an `on_load`",
        {"a/plugin.py": "def on_load(): 1", "b/plugin.py": "def on_load(): 2"},
        {"a/plugin.py": ""},
    ),
    "a file that the code still looks for": (
        "It reads AGENTS.md",
        {"AGENTS.md": "x", "a.py": 'open("AGENTS.md")'},
        {"AGENTS.md": None},
    ),
    "a library's minimum": (
        "Needs React 18+",
        package(dependencies={"react": "18"}),
        package(dependencies={"react": "19"}),
    ),
    "a built-in command": ("Run `bun test`", package(scripts={"test": "x"}), package(scripts={})),
    "a package that is only mentioned": (
        "The `left-pad` package is forbidden",
        package(dependencies={"left-pad": "1"}),
        package(),
    ),
    "a field of a manifest": ("It has version 2 of the API", package(version="2"), package(version="3")),
    "a minimum that an image exceeds": (
        "Needs Node 20+",
        {"Dockerfile": "FROM node:20"},
        {"Dockerfile": "FROM node:22"},
    ),
    "function moved with its file": (
        "`add_tax` is in tax.py",
        {"tax.py": TAX},
        {"tax.py": None, "src/tax.py": TAX},
    ),
    "a command with a folder of its name": (
        "Run `shop add-item`",
        {"help/add-item/a.md": "x", "cli.js": 'command("add-item")'},
        {"help/add-item/a.md": None},
    ),
    "a ban that is obeyed": (
        "Never silence it with `dead_code`",
        {"a.rs": "#[allow(dead_code)]"},
        {"a.rs": ""},
    ),
    "another program's word": (
        "Ask gh for `stargazerCount`",
        {"scripts/a.sh": "gh stargazerCount"},
        {"scripts/a.sh": None},
    ),
    "the project's own package": (
        "`shop` is fast",
        package(name="shop") | {"docs/package.json": '{"dependencies": {"shop": "1"}}'},
        {"docs/package.json": None},
    ),
    "file grew too large to read": ("Call `add_tax`", {"tax.py": TAX}, {"tax.py": TAX + "#" * 1_000_000}),
    "never there": ("Call `add_vat()` in src/vat.py", {"tax.py": TAX}, {"tax.py": None}),
    "only ever in the docs": ("Call `add_tax`", {"docs/a.md": TAX}, {"docs/a.md": None}),
    "function moved": (
        "Call `add_tax()`",
        {"tax.py": TAX},
        {"tax.py": None, "src/money.py": "import x\n" + TAX},
    ),
    "bare file name moved": ("See tax.py", {"tax.py": TAX}, {"tax.py": None, "src/tax.py": TAX}),
    "comes from a library now": (
        "Call `add_tax()`",
        {"tax.py": TAX},
        {"tax.py": "from money import add_tax\n"},
    ),
    "now ignored": (
        "Keys are in `conf/local.toml`",
        {"conf/local.toml": "x"},
        {"conf/local.toml": None, ".gitignore": "local.*"},
    ),
    "a folder whose files are now ignored": (
        "See `out/web/`",
        {"out/web/a.js": "x"},
        {"out/web/a.js": None, ".gitignore": "out/web/*"},
    ),
    "made at run time": (
        "See `state.json`",
        {"state.json": "1", "a.py": 'open("state.json")'},
        {"state.json": None},
    ),
    "target from a pattern": ("Run `make test-db`", {"Makefile": "test-db:\n"}, {"Makefile": "test-%:\n"}),
    "task became a file": (
        "Run `mise run lint`",
        {"mise.toml": "[tasks.lint]\n"},
        {"mise.toml": "", "mise-tasks/lint": "x"},
    ),
    "manifest is broken": ("Run `npm run seed`", package(scripts={"seed": "x"}), {"package.json": "<<<<<<<"}),
    "minor version": (
        "We are on React 18",
        package(dependencies={"react": "^18.2"}),
        package(dependencies={"react": "^18.3"}),
    ),
    "word like a package": (
        "Retry failed requests",
        {"requirements.txt": "requests\n"},
        {"requirements.txt": ""},
    ),
    "value became a constant": (
        "`retries` is 3",
        {"a.py": "retries = 3\n"},
        {"a.py": "USUAL = 3\nretries = USUAL\n"},
    ),
    "number of something else": (
        "We have 30 customers",
        {"conf.py": "TIMEOUT = 30\n"},
        {"conf.py": "TIMEOUT = 60\n"},
    ),
    "flag from an identifier": (
        "Pass `--dry-run`",
        {"a.rs": 'arg("--dry-run")'},
        {"a.rs": "struct A { dry_run: bool }"},
    ),
}


@pytest.mark.parametrize(("text", "before", "after", "reason"), STALE.values(), ids=STALE)
def test_a_broken_anchor_is_named_with_its_commit(shop, text, before, after, reason):
    found = finding(shop, text, before, after, {"other.txt": "later"})
    assert reason in found.stale
    assert shop.git("rev-parse", "HEAD~")[:7] in found.stale


@pytest.mark.parametrize(("text", "before", "after"), NOT_STALE.values(), ids=NOT_STALE)
def test_a_change_that_leaves_it_true_is_not_flagged(shop, text, before, after):
    assert finding(shop, text, before, after).stale == ""


@pytest.mark.parametrize(
    "text",
    [
        "There is no `add_tax` any more",
        "`add_tax` does not exist",
        "src/tax.py was removed in March",
        "Removed `add_tax` and src/tax.py",
        "We used to call add_tax for this",
        "Totals used to live in src/tax.py",
        "`add_tax` (removed in 2.0) rounded down",
        "Use `with_tax` instead of `add_tax`",
        "Use `with_tax`, not `add_tax`",
        "Do not use add_tax",
        "`add_tax` has been renamed to `with_tax`",
        "Totals moved from src/tax.py to src/vat.py",
        "`with_tax` replaces `add_tax`",
        "src/tax.py is no longer used",
    ],
)
def test_the_past_and_what_is_said_to_be_absent_are_not_stale(shop, text):
    assert not finding(shop, text, {"src/tax.py": TAX}, {"src/tax.py": None, "src/vat.py": RENAMED_TAX}).stale


def test_a_name_is_followed_to_the_commit_that_took_it_away(shop):
    moves = {"tax.py": "", "vat.py": TAX}, {"vat.py": RENAMED_TAX}
    reason = finding(shop, "Call `add_tax`", {"tax.py": TAX}, *moves).stale
    assert f"in vat.py was renamed to `with_tax` in commit {shop.git('rev-parse', 'HEAD')[:7]}" in reason


def test_a_file_renamed_twice_is_given_its_last_name(shop):
    moves = {"a/tax.py": None, "b/vat.py": TAX}, {"b/vat.py": None, "c/levy.py": TAX}
    assert (
        "`a/tax.py` was renamed to `c/levy.py`"
        in finding(shop, "See a/tax.py", {"a/tax.py": TAX}, *moves).stale
    )


def test_a_secret_in_the_code_stays_out_of_the_reason(shop):
    secret = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
    before, after = {"a.py": 'API_TOKEN = "unset"'}, {"a.py": f'API_TOKEN = "{secret}"'}
    reason = finding(shop, "`API_TOKEN` is `unset`", before, after).stale
    assert "was unset" in reason
    assert secret not in reason


def test_each_kind_is_listed_under_its_own_name():
    assert [kind_of(Anchor(name, "", "")).name for name in KINDS] == list(KINDS)


@pytest.mark.parametrize("kind", ["count", "manager", "parameter", "placed", "speed"])
def test_a_stored_anchor_of_a_former_or_unknown_kind_is_dropped_with_its_mark(shop, kind):
    anchors = (Anchor(kind, "fast", "README.md", "3", broken=True),)
    statement = CheckedStatement("It is fast", anchors=anchors, stale="it changed", is_current=True)
    with Repository(shop.folder) as repository:
        assert examine(History(repository, repository.head()), [statement]) == [((), "")]


def test_names_are_told_from_words():
    text = "E.g. run loadCart() or `sync`, see src/a.py:12 https://a.org/b.py; SHOP_URL(s)"
    assert {name.text for name in names_in(text)} == {"loadCart", "sync", "src/a.py", "SHOP_URL"}


def test_submodules_and_odd_file_names_are_no_obstacle(shop):
    then = shop.commit({"lib/tax.py": TAX, "odd\tname.py": TAX, "a.py": "PORT = 80\n"})
    shop.git("rm", "--quiet", "-r", "lib", "odd\tname.py")
    shop.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},lib")
    shop.git("commit", "--quiet", "--message", "Make it a submodule")
    statements = [CheckedStatement(text, (then,)) for text in ("See lib/tax.py", "`./lib` has PORT 80")]
    with Repository(shop.folder) as repository:
        assert [found.stale for found in examine(History(repository, repository.head()), statements)] == [
            "",
            "",
        ]
