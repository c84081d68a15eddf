"""A scripted language model that answers the worksheet in a request."""

import json

from dreamfold.jobs.worksheet.judge import CONTROLS
from matching.scripted_agent import texts_in
from worksheet.reader import MEDALS, NO_MEDALS


def sheet_in(request):
    """The last worksheet in a request, or None. A tool's result may hold it as JSON inside JSON."""
    for text in reversed(texts_in(request)):
        if (
            start := text.rfind('{"id": "', 0, text.rfind('"entries": [\n'))
        ) >= 0 and '"entries": [\n' in text:
            return json.JSONDecoder().raw_decode(text, start)[0]
        if text.startswith("{") and '\\"entries\\": [\\n' in text:
            return sheet_in(json.loads(text))
    return None


def answer_to(sheet, **parts):
    """The right verdicts on the control pairs and on the medals, and a topic for each new entry."""
    keys = {row["text"]: row["id"] for row in sheet["entries"]}
    same, outdated = ([keys.get(text) for text in CONTROLS[name]] for name in ("same", "outdated"))
    reversals = [pair for pair in (outdated, [keys.get(MEDALS), keys.get(NO_MEDALS)]) if all(pair)]
    return {
        "worksheet": sheet["id"],
        "same": [{"entries": same, "keep": same[0]}] if all(same) else [],
        "outdated": [{"old": old, "new": new} for old, new in reversals],
        "describe": {row["id"]: {"topic": "The user's <shop>"} for row in sheet["entries"] if row.get("new")},
    } | parts


def sensible(request):
    return json.dumps(answer_to(sheet_in(request)))
