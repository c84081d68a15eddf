"""Which of a user's sentences become candidates for the review."""

import pytest
from dreamfold.jobs.candidates.phrases import find_statements


@pytest.mark.parametrize(
    ("message", "text", "kind"),
    [
        ("No, use pnpm instead of npm. Then run the tests.", "use pnpm instead of npm.", "rule"),
        ("Never push to main without a review.", "Never push to main without a review.", "rule"),
        ("ok and from now on write dates in UTC", "from now on write dates in UTC", "rule"),
        ("Don’t use mocks for the database.", "Don’t use mocks for the database.", "rule"),
        ("In this repo, always sign commits.", "In this repo, always sign commits.", "rule"),
        (
            "Fix the cart.\n- We decided to keep prices in cents.",
            "We decided to keep prices in cents.",
            "decision",
        ),
        ("Let's go with Postgres for the queue.", "Let's go with Postgres for the queue.", "decision"),
        ("Actually we use Fly for staging", "we use Fly for staging", "fact"),
        ("Remember that invoices close on the 25th.", "invoices close on the 25th.", "fact"),
        ("Please don't mock the database in tests.", "don't mock the database in tests.", "rule"),
        ("Make sure you always run ruff first.", "you always run ruff first.", "rule"),
        ("Stop adding comments to every line.", "Stop adding comments to every line.", "rule"),
        (
            "Our staging database is Postgres 15, not 14.",
            "Our staging database is Postgres 15, not 14.",
            "fact",
        ),
        ("We're dropping Python 3.9 support.", "We're dropping Python 3.9 support.", "decision"),
        ("以后部署前必须先运行迁移。谢谢", "以后部署前必须先运行迁移。", "rule"),
    ],
)
def test_corrections_and_decisions_are_kept_in_the_users_words(message, text, kind):
    assert find_statements(message) == [(text, kind)]


@pytest.mark.parametrize(
    "message",
    [
        "Make checkout retry.",
        "No, the tests are still failing on my machine.",
        "Actually the page is blank after I log in.",
        "Never got the email.",
        "Never received a reply from the server.",
        "Always fails on the second run.",
        "Should we always use pnpm?",
        "No, that is not right.",
        "Never do that again.",
        "Let's go with option B.",
        "Never mind the tests.",
        "Use sqlite instead of postgres for now.",
        "Don't commit yet.",
        "Don't touch anything else in the file.",
        "Don't bother with the tests.",
        "Let's keep going with the refactor.",
        "The button never shows up after login.",
        "No-op updates are slow, please profile them.",
        "Why this?\n```\nnever call close() twice on a socket\n```",
        "    always retry on failure: true",
        "Warning: you should never see this message",
        "Never share the cart. " + "A long pasted document. " * 200,
    ],
    ids=lambda message: message[:30],
)
def test_requests_questions_and_pasted_text_are_left(message):
    assert find_statements(message) == []
