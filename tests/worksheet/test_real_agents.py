"""The real agent CLIs complete worksheets against a scripted model."""

import json
import re

import pytest
from dreamfold.frontends.setup.catalog import bundled_skills
from matching import scripted_agent
from runtimes import test_real_agents as real
from runtimes.user import snapshot
from support import DREAMFOLD
from worksheet.reader import FACTS, MEDALS, NO_MEDALS, learn
from worksheet.scripted import answer_to, sensible, sheet_in
from worksheet.test_sheet import filler


@pytest.fixture
def desk(machine, tmp_path):
    desk = real.Desk(machine, tmp_path)
    learn(machine, MEDALS, NO_MEDALS)
    return desk


@pytest.mark.parametrize("name", real.AGENTS)
def test_as_the_judge_an_agent_answers_and_is_neither_briefed_nor_recorded(desk, machine, name):
    machine.json("config", "judge", name)
    machine.home.configure(judge_model="gemini-2.5-flash" * (name == "gemini"), ask_headless=True)
    events = sorted(machine.root.glob("**/events/*"))
    # A dream that a hook sets off has the variables of the agent's session.
    run = scripted_agent.run(desk, sensible, "env", "CLAUDECODE=1", DREAMFOLD, "dream")
    assert machine.texts() == [NO_MEDALS], run.err
    assert not any("dreamfold-brief" in request for request in run.requests)
    assert sorted(machine.root.glob("**/events/*")) == events
    assert [file for file, data in snapshot().items() if data and b"medal" in data] == []


@pytest.mark.parametrize("name", real.AGENTS)
def test_with_the_skill_an_agent_gets_through_every_worksheet_unasked(desk, machine, name):
    skill = bundled_skills()["dream-memory/SKILL.md"].decode()
    asking = re.search("^dreamfold worksheet --dream.*", skill, re.MULTILINE)[0]
    machine.write(FACTS, machine.read(FACTS) + "".join(f"- {filler(number)}\n" for number in range(130)))
    machine.remember("Taxes are rounded per line.", project="billing")
    answered = set()

    def model(request):
        """A headless agent refuses whatever it would have to ask its user about."""
        if "Nothing is unread." in json.dumps(request) or len(model.steps) > 20:
            return "Done."
        given = sheet_in(request)
        if given is None or given["id"] in answered:
            model.steps.append(asking)
        else:
            answered.add(given["id"])
            quoted = json.dumps(answer_to(given)).replace("'", "\\u0027")
            model.steps.append(f"dreamfold worksheet --answer '{quoted}'")
        return {"shell": model.steps[-1]}

    model.steps = []
    arguments = [word for word in real.ARGUMENTS[name] if word != "-c" and "{url}" not in word]
    run = scripted_agent.run(desk, model, name, *arguments, "Use the dream-memory skill.")
    assert run.code == 0, run.err
    assert len(answered) > 2 and len(model.steps) == 2 * len(answered) + 1
    assert machine.json("status")["unread"] == 0 and MEDALS not in machine.texts()
    assert {entry["topic"] for entry in machine.entries()} == {"The user's <shop>"}
