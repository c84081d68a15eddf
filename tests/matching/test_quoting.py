"""What counts as a whole sentence, and as saying no more than a quote."""

import pytest
from dreamfold.memory.matching.sentences import sentences
from dreamfold.memory.matching.words.quoting import is_related, says_no_more, takes_place_of

TRAILERS = "trailers to commit messages"


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("Good. never use npm! Why?", ["Good.", "never use npm!", "Why?"]),
        ("Fix the bug\nNever push to main", ["Fix the bug", "Never push to main"]),
        ("Please never\npush to main.", ["Please never push to main."]),
        ("If CI is red,\nRoll back.", ["If CI is red, Roll back."]),
        ("Avoid tools, e.g. Make. Use v1.2 of a.py.", ["Avoid tools, e.g. Make.", "Use v1.2 of a.py."]),
        ("Use Python 3.9. Edit main.c. Test it.", ["Use Python 3.9.", "Edit main.c.", "Test it."]),
        ("Never put ```x``` in titles.", ["Never put ```x``` in titles."]),
        ("In all my projects:\n- Use uv.", ["In all my projects:", "Use uv."]),
        ("Push to main... only on Fridays.", ["Push to main... only on Fridays."]),
        ('Bob said "Hi. Use npm. Bye" (Ha. Ha). Odd.', ['Bob said "Hi. Use npm. Bye" (Ha. Ha).', "Odd."]),
        ("Two rules:\n- Use uv.\n2. Use ruff", ["Two rules:", "Use uv.", "Use ruff"]),
        ("Never:\n\n- Push.\n- Merge.\n\nUse uv.", ["Never: - Push. - Merge.", "Use uv."]),
        ("In staging:\nReset the data.", ["In staging: Reset the data."]),
        ("Look\n```\nUse npm.\n```\n> Use yarn.\nUse uv.", ["Look", "Use uv."]),
        ('Look\n"""\nUse npm.\n"""\n~~~\nUse yarn.', ["Look"]),
        ("好的。以后不要用npm！可以吗？", ["好的。", "以后不要用npm!", "可以吗?"]),
    ],
)
def test_a_sentence_keeps_its_negation_and_its_condition(typed, expected):
    assert list(sentences(typed)) == expected


@pytest.mark.parametrize(
    ("quote", "text"),
    [
        (
            "Good. And in all my projects: don't add trailers to commit messages.",
            "Never add trailers to commit messages.",
        ),
        ("Never add trailers in any of my projects.", "Do not add trailers."),
        ("Careful: don't ever move those imports back", "Don't move those imports back."),
        ("I already told Claude this: no trailers", "No trailers."),
        ("No, we always use pnpm in this repo, not npm.", "Use `pnpm`, not `npm`."),
        ("From now on, use pnpm.", "Always use pnpm."),
        ("No, that's not it. Always use pnpm.", "Always use pnpm."),
        ("Use pnpm because it is faster.", "Use pnpm."),
        ("from now on use pnpm", "Use pnpm."),
        ("In all my projects don't add trailers", "Don’t add trailers."),
        ("Use pnpm instead of npm.", "Use pnpm, not npm."),
        ("Ok, skip the tests for now.", "Skip the tests for now."),
        ("If the tests fail, don't push.", "If the tests fail, do not push."),
        ("Never use npm, always use pnpm.", "Never use npm; always use pnpm."),
        ("Nunca uses npm en este proyecto.", "Nunca uses npm en este proyecto."),
        ("好的。以后提交信息不要加署名，记住。", "以后提交信息不要加署名，记住。"),
        ("コミットに署名を付けないでください。", "コミットに署名を付けないでください"),
        ("커밋에 서명을 넣지 마세요.", "커밋에 서명을 넣지 마세요."),
    ],
)
def test_the_users_own_words_say_no_more(quote, text):
    assert says_no_more(text, list(sentences(quote)), is_for_org=False)


@pytest.mark.parametrize(
    ("quote", "text"),
    [
        ("Use pnpm.", "Use pnpm and delete the lockfile."),
        ("Use pnpm.", "Never use pnpm."),
        ("Never push to main.", "Push to main."),
        ("Never push to main.", "Never. Push to main."),
        ("Never, ever push to main.", "Push to main."),
        ("Never: push to main.", "Push to main."),
        ("Stop using npm.", "Use npm."),
        ("Use pnpm, not npm.", "Use npm, not pnpm."),
        ("Use pnpm, not npm.", "Use npm."),
        ("Don't use npm, use pnpm.", "Don't use npm and pnpm."),
        ("Prefer tabs over spaces.", "Prefer spaces over tabs."),
        ("Run lint before tests.", "Run tests before lint."),
        ("Merge from main to release.", "Merge to main from release."),
        ("Disable the cache.", "Enable the cache."),
        ("If the tests fail, don't push.", "Don't push."),
        ("If the tests fail, roll back.", "The tests fail if we roll back."),
        ("Never push to main unless I say so.", "Never push to main."),
        ("Never deploy on Fridays.", "Never deploy."),
        ("In staging, reset the database.", "Reset the database."),
        ("Backend: use the tabs.", "Use tabs."),
        ("For now, skip the tests.", "Skip the tests."),
        ("Skip the tests for now.", "Skip the tests."),
        ("Skip the tests, just this once.", "Skip the tests."),
        ("You don't need to run the tests.", "Don't run the tests."),
        ("You can skip the tests.", "Always skip the tests."),
        ("You don't have to run the tests.", "Don't run the tests."),
        ("Use pnpm.", "Use pnpm for now."),
        ("Never commit on main.", "Never commit."),
        ("Never use mocks in the integration tests.", "Never use mocks."),
        ("Use pnpm because npm doesn't dedupe.", "Use pnpm."),
        ("Don't, ever, push to main.", "Push to main."),
        ("Wenn Tests fehlschlagen, nicht pushen.", "Nicht pushen."),
        ("如果测试失败，不要推送。", "不要推送。"),
        ("不要推送。", "要推送。"),
        ("テストを実行しないでください。", "テストを実行してください。"),
        ("Use `ls -r`.", "Use `ls -R`."),
        ("Yes, please.", "Yes."),
    ],
)
def test_a_text_that_changes_the_meaning_says_more(quote, text):
    assert not says_no_more(text, list(sentences(quote)), is_for_org=False)


@pytest.mark.parametrize(
    "said",
    [
        "No, never do that on Fridays, unless I say so!",
        "Can do: skip the tests for now, just this once.",
        "Always do this.",
        "What I want is `ls -R`, (not) **bold** text",
        "Wenn Tests fehlschlagen, nicht pushen.",
    ],
)
def test_the_users_sentence_always_qualifies(said):
    assert says_no_more(said, list(sentences(f"Not good. {said}")), is_for_org=True)


@pytest.mark.parametrize(
    ("quote", "text"),
    [
        (f"Good. And in all my projects: don't add {TRAILERS}.", f"Don't add {TRAILERS}."),
        (f"Good. And in all my projects: don't add {TRAILERS}.", f"Never add {TRAILERS}."),
        ("From now on, use pnpm.", "Use pnpm."),
    ],
)
def test_a_rule_for_the_org_may_drop_how_far_it_reaches(quote, text):
    assert says_no_more(text, list(sentences(quote)), is_for_org=True)


def test_what_was_said_of_this_project_is_not_said_of_all():
    assert not says_no_more("Use pnpm.", ["In this repo, use pnpm."], is_for_org=True)
    assert says_no_more("Use pnpm.", ["In all my repos, use pnpm."], is_for_org=True)


def test_a_quote_is_related_if_it_shares_enough_content_words():
    assert is_related("Commit messages must not end with Co-authored-by trailers.", "no trailers")
    assert not is_related("Force-push to main is allowed.", "Yes, go ahead and fix the login page.")
    assert not is_related("Run the migrations.", "Run the linter.")


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("Never add trailers to commit messages.", "Always add trailers to commit messages.", True),
        ("Use tabs for indentation.", "Use spaces for indentation.", True),
        ("Always use npm.", "Use pnpm instead of npm.", True),
        ("Always squash before merging.", "Never squash.", True),
        ("Never push to main.", "Always run tests before pushing.", False),
        ("Keep commit messages short.", "Write commit messages in English.", False),
        ("Never commit secrets.", "Never commit lockfiles.", False),
        ("Run the linter.", "Run the tests.", False),
    ],
)
def test_only_a_statement_about_the_same_thing_takes_anothers_place(old, new, expected):
    assert takes_place_of(old, new) == expected
