"""Importing a file again, after a release that read it differently, doubles, revives and drops nothing."""

import json

import pytest
from importing.test_formats import PARAGRAPH, RECORD, TABLE, write
from stored.releases import RELEASES, run_release, unpack
from support import Machine

RULES = "- Never mention Zanzibar in a commit.\n- Always sign the {} tags.\n"
SPLIT = {
    "CLAUDE.md": f"## Hooks\n\n{PARAGRAPH}\n\n{TABLE}| `audit` | Zanzibar asks for it |\n",
    ".hermes/memories/MEMORY.md": "Zanzibar pays late.\n§\nThe owner prefers short answers.\n",
    "AGENTS.md": "- Use tabs.\n- Zanzibar Process:\n\n1. Build the wheel.\n2. Tag the commit.\n",
    ".hermes/memories/USER.md": "Deploys need the VPN.\n§\nStaging is reset on Sundays.\n",
}
SCOPED = {
    ".kiro/steering/rules.md": "---\ninclusion: manual\n---\n" + RULES.format("nightly"),
    ".cursor/rules/rules.mdc": "---\ndescription: Never for fixes\n---\n- Zanzibar reviews migrations.\n",
    ".claude/rules/rules.md": '---\npaths: "*.{js,{ts,tsx}}"\n---\n- Validate bodies.\n- Ask Zanzibar.\n',
}


@pytest.fixture
def upgraded(tmp_path, shop):
    """A function that has the latest release import files and forget what names Zanzibar."""
    release, machine = unpack(RELEASES[-1], tmp_path / "release"), Machine(tmp_path / "old")

    def old(*arguments):
        return json.loads(run_release(release, "--home", machine.root, *arguments, "--json").stdout)

    def prepare(files, *flags, dreams=True):
        write(shop, files)
        for command in (["init"], ["import", shop], ["dream"])[: 2 + dreams]:
            old(*command)
        for entry in old("list", "--project", "web-shop"):
            if "Zanzibar" in entry["text"]:
                old("forget", entry["id"], *flags)
        return machine

    return prepare


@pytest.mark.parametrize("flags", [(), ("--purge",)])
def test_a_file_keeps_the_statements_into_which_a_release_split_it(upgraded, shop, flags):
    machine = upgraded(SPLIT, *flags)
    before = machine.texts("--project", "web-shop")
    result = machine.json("import", shop)
    assert (result["events"], result["dropped"]) == ([], [])
    machine.dream()
    assert machine.texts("--project", "web-shop") == before and len(before) > 3


def test_the_fields_that_a_release_imported_are_asked_about(upgraded, shop):
    machine = upgraded({".claude/memory/log.md": RECORD.format(1, "pending", "Refunds use the ledger.")})
    result = machine.json("import", shop)
    assert result["events"] == [] and "Priority: high" in str(result["dropped"])
    assert "Refunds" not in str(result["dropped"])


@pytest.mark.parametrize(("flags", "dreams"), [((), True), (("--purge",), True), ((), False)])
def test_a_corrected_scope_replaces_the_one_that_a_release_read(upgraded, shop, flags, dreams):
    machine = upgraded(SCOPED, *flags, dreams=dreams)
    for added in (2, 0):
        result = machine.json("import", shop)
        assert (len(result["events"]), result["dropped"]) == (added, [])
    machine.dream()
    assert machine.json("import", shop)["events"] == []
    assert {one["text"]: one.get("paths") or [] for one in machine.entries("--project", "web-shop")} == {
        "Only on request: Always sign the nightly tags.": [],
        "Validate bodies.": ["*.js", "*.ts", "*.tsx"],
    }


def test_a_scope_follows_its_file_there_and_back_but_leaves_a_persons_wording(machine, shop):
    def load(header):
        write(shop, {".cursor/rules/rules.mdc": f"---\n{header}\n---\n- Use tabs.\n- Sign every tag.\n"})
        assert machine.json("import", shop)["dropped"] == []
        machine.dream()
        return {one["text"]: one.get("paths") or [] for one in machine.entries("--project", "web-shop")}

    load("globs: *.go")
    signed = next(one for one in machine.entries("--project", "web-shop") if "Sign" in one["text"])
    machine.json("edit", signed["id"], "Sign each release tag.")
    kept = {"Sign each release tag.": ["*.go"]}
    assert load("alwaysApply: false") == {"Only on request: Use tabs.": [], **kept}
    assert load("globs: *.go") == load("globs: *.go") == {"Use tabs.": ["*.go"], **kept}


@pytest.mark.parametrize("flags", [(), ("--purge",)])
def test_what_was_forgotten_stays_out_when_its_file_grows(upgraded, shop, flags):
    machine = upgraded(SPLIT, *flags)
    more = {"MEMORY.md": "§\nInvoices go out monthly.\n", "AGENTS.md": "3. Push the tag.\n"}
    write(shop, {name: text + more.get(name.split("/")[-1], "") for name, text in SPLIT.items()})
    machine.json("import", shop)
    machine.dream()
    texts = str(machine.texts("--project", "web-shop"))
    assert "Zanzibar" not in texts and "Invoices" in texts
