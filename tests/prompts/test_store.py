"""The local store of typed prompts."""

from dreamfold.memory.prompts import MOST_CHARACTERS, Prompt, add_prompts
from prompts.prompting import stored_bytes


def typed(text, session="s1", project="shop"):
    return Prompt(project, "claude", session, "", text)


def test_a_prompt_is_stored_once(machine):
    prompts = [typed(f"Fix test {number}.") for number in range(1200)]
    assert add_prompts(machine.home, iter(prompts + prompts[:5])) == 1200
    assert add_prompts(machine.home, prompts) == 0
    assert add_prompts(machine.home, [typed("Fix test 1.", session="s2"), typed("  ")]) == 1


def test_importing_what_a_hook_stored_counts_once(machine):
    add_prompts(machine.home, [typed("Use tabs.")])
    assert [add_prompts(machine.home, [typed("Use tabs.")], is_imported=True) for _ in range(2)] == [1, 0]


def test_secrets_are_masked_and_a_long_prompt_keeps_both_ends(machine):
    token = "ghp_" + "a1B2c3D4e5" * 3 + "a1B2c3"
    add_prompts(
        machine.home, [typed(f"Log in with {token}. \udcff" + "a log line\n" * 100_000 + "Use tabs.")]
    )
    data = stored_bytes(machine)
    assert b"Log in with REDACTED" in data
    assert b"Use tabs." in data
    assert len(data) < 5 * MOST_CHARACTERS
