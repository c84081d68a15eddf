"""The page turns typed remedies into buttons, and never reads a command out of a message."""

import re
from pathlib import Path
from typing import get_args

from dreamfold.frontends.web.notices import advised
from dreamfold.memory.home.health import Action
from dreamfold.memory.remedies import SYNC, Hint, Remedy, stored_hint

CHECKOUT = Path(__file__).parents[2]


def test_every_action_has_a_button():
    files = [file for folder in ("memory", "jobs", "frontends") for file in (CHECKOUT / folder).rglob("*.py")]
    used = {action for file in files for action in re.findall(r'\bRemedy\(\s*"([^"]+)"', file.read_text())}
    assert "purge" in used
    for action in used | set(get_args(Action)) - {""}:
        assert advised("", "bad", [Hint(Remedy(action, "anything"))]).buttons


def test_a_nested_or_stored_hint_keeps_its_remedy():
    hint = Hint("nothing was lost; ", Hint("run ", SYNC), " again")
    assert hint == "nothing was lost; run `dreamfold sync` again"
    for advice in (hint, stored_hint(str(hint))):
        notice = advised("Failed.", "bad", [advice])
        assert notice.details == ["Nothing was lost; press “Sync now” again."]
        assert [button.address for button in notice.buttons] == ["/sync"]


def test_a_command_in_a_users_text_gets_no_button():
    assert not advised("", "warning", ['"Run `dreamfold sync` daily." is already known']).buttons
