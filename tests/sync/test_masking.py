"""No secret reaches the remote, whichever field it is in and whoever wrote it into the ledger."""

import json

import pytest
from dreamfold.jobs.change import changing
from dreamfold.memory.ledger.entries import JUNK
from dreamfold.memory.ledger.records import Add, Ask
from support import git
from sync.remotes import FACTS, history, learn

VALUE = "Qm4" + "xV8tLr2" + "Zp7Kd"
LABEL = "To log in to Grafana, use this password:"


@pytest.mark.parametrize(
    "item",
    [
        {"text": LABEL, "steps": f"```\n{VALUE}\n```"},
        {"text": LABEL, "steps": f"1. Open the page.\n2. Type `{VALUE}` and press Enter."},
        {"text": "Grafana has a new admin password.", "why": f"Ada changed it to {VALUE} on Monday."},
        {"text": f"Grafana accepts {VALUE} from the admin.", "why": "It is the new password."},
        {"text": LABEL, "detail": VALUE},
        {"text": LABEL, "steps": f"{VALUE}.ab"},
        {"text": f"Grafana / Passwords / Staging: {VALUE}"},
        {"text": LABEL, "cues": ["grafana", VALUE]},
        {"text": LABEL, "ref": VALUE},
    ],
)
def test_a_label_in_one_field_masks_the_value_in_another(laptop, remote, item):
    result = laptop.run("wrap-up", "--project", "shop", "--items", json.dumps([item]))
    assert "a secret was masked" in result.err
    laptop.dream()
    laptop.sync()
    assert "Grafana" in history(remote)
    assert not [path for path in laptop.root.rglob("*.md") if VALUE in path.read_text()]
    assert VALUE not in history(remote)


def test_a_label_leaves_the_paths_and_the_ref_alone(laptop):
    item = {"text": LABEL, "steps": "Ask Ada.", "paths": ["Dockerfile.v2"], "ref": "README.md:12"}
    assert "masked" not in laptop.run("wrap-up", "--project", "shop", "--items", json.dumps([item])).err


@pytest.mark.parametrize("by_hand", [False, True])
def test_an_edit_of_one_field_is_masked_with_the_others(laptop, remote, by_hand):
    text = "Grafana has an admin password."
    laptop.write(FACTS, f"# Facts\n\n- {text}\n") if by_hand else learn(laptop, text)
    laptop.json("edit", laptop.entries()[0]["id"], "--why", f"Ada chose {VALUE} for it.")
    laptop.sync()
    assert "Ada chose REDACTED for it." in history(remote)
    assert VALUE not in history(remote)


@pytest.mark.parametrize(
    "typed",
    [
        f"The staging password:\n\n- {VALUE}\n",
        f"## Passwords\n\n### Live\n\n- Ask Ada.\n\n### Staging\n\n#### Grafana\n\n- {VALUE}\n",
        f"- Passwords / Staging: {VALUE}\n",
        f"| service | password |\n|---|---|\n| grafana | {VALUE} |\n",
        f"- Grafana has an admin password. Why: Ada chose {VALUE} for it.\n",
    ],
)
def test_a_typed_value_apart_from_its_label_holds_the_file_back(laptop, remote, typed):
    laptop.write(FACTS, f"# Facts\n\n{typed}")
    assert json.loads(laptop.run("sync", "--json").out)["held"] == [FACTS]
    assert VALUE not in history(remote)


@pytest.mark.parametrize(
    ("label", "row"),
    [("## Passwords\n", "- {}"), ("| password |\n|---|", "| {} |"), ("- Passwords:", "  - {}")],
)
def test_a_value_added_far_below_its_label_holds_the_file_back(laptop, label, row):
    rows = "".join(row.format(f"Ask the owner of room {number}") + "\n" for number in range(9))
    laptop.write(FACTS, f"# Facts\n\n{label}\n{rows}")
    laptop.sync()
    laptop.write(FACTS, laptop.read(FACTS) + row.format(VALUE) + "\n")
    assert json.loads(laptop.run("sync", "--json").out)["held"] == [FACTS]


@pytest.mark.parametrize(
    ("name", "value"), [("SMTP_PW", "letmein"), ("SMTP_LOGIN", VALUE), ("SMTP_URL", "smtp://me:letmein@mail")]
)
def test_a_check_quotes_no_secret_from_the_code(laptop, remote, tmp_path, monkeypatch, name, value):
    code = tmp_path / "shop"
    git(tmp_path, "init", "--quiet", code)
    monkeypatch.chdir(code)

    def commit(setting):
        (code / "conf.py").write_text(f'{name} = "{setting}"\n')
        git(code, "add", "--all")
        git(code, "commit", "--quiet", "--message", "Configure mail")

    commit("none")
    laptop.json("remember", f"`{name}` is `none`.")
    laptop.dream()
    laptop.run("check")
    commit(value)
    laptop.run("check")
    laptop.sync()
    assert "is REDACTED, and was none" in history(remote)
    assert value not in history(remote)


def test_a_reason_that_any_command_composes_is_masked(laptop, remote):
    entry = learn(laptop, "Grafana runs on port 3000.")
    with changing(laptop.home) as change:
        draft = change.draft("review")
        draft.add(Ask("question", JUNK, (entry,), f"the password is {VALUE}"))
        change.commit(draft)
    laptop.sync()
    assert "the password is REDACTED" in history(remote)


@pytest.mark.parametrize("name", ["ci-ghp_" + "a1b2c3" * 6, "akia" + "q7xw2mz4" * 2])
def test_an_existing_project_with_a_secret_in_its_name_stays_here(laptop, remote, name):
    (laptop.root / "projects" / name / "events").mkdir(parents=True)
    laptop.remember("Grafana runs on port 3000.", project=name)
    laptop.remember("Billing reads from Redis.")
    assert "has a secret in its name" in laptop.run("dream").err
    assert "looks like a secret" in laptop.run("project", "share", name).err
    laptop.run("sync")
    assert "Redis" in history(remote)
    assert name not in history(remote)
    assert laptop.texts("--project", name) == ["Grafana runs on port 3000."]


def test_an_edit_that_labels_a_value_in_another_field_masks_that_field(machine):
    entry = machine.remember("To open the console:", steps="hunter2Xk9pQ7zz")
    machine.dream()
    machine.json("edit", entry, "The admin password is:")
    assert "hunter2" not in str(machine.entries())


@pytest.mark.parametrize("name", ["src/OAuth2Login.tsx", "AuthV2Client.ts", "K8sSecrets.yaml", "e2e/S3V2.go"])
def test_a_file_name_near_a_label_is_kept_and_synced(laptop, remote, name):
    entry = laptop.remember("To rotate the API token:", steps=f"1. Edit `{name}`\n2. `{name}`", path=name)
    laptop.dream()
    laptop.write(FACTS, laptop.read(FACTS) + f"\n- To reset the password:\n\n  1. Edit `{name}`\n")
    laptop.json("edit", entry, "--why", "It expires monthly.")
    assert laptop.sync()["held"] == []
    assert name in history(remote)
    assert "REDACTED" not in history(remote)


def test_an_edit_keeps_a_field_that_was_stored_under_other_rules(machine):
    with changing(machine.home) as change:
        draft = change.draft("dream")
        draft.add_typed(
            Add("7f3k2q9x", FACTS, "fact", "Each build has a token.", change.now, f"See {VALUE}.")
        )
        change.commit(draft)
    machine.json("edit", "7f3k2q9x", "Each release has a token.")
    assert [(one["text"], one["why"]) for one in machine.entries()] == [
        ("Each release has a token.", f"See {VALUE}.")
    ]


def test_an_imported_value_under_a_subheading_is_masked(laptop, remote, tmp_path):
    (tmp_path / "notes.md").write_text(f"## Passwords\n### Staging\n- Grafana takes {VALUE} for now.\n")
    laptop.json("import", str(tmp_path / "notes.md"), "--project", "shop")
    laptop.dream()
    laptop.sync()
    assert "Grafana takes REDACTED" in history(remote)
    assert VALUE not in history(remote)
