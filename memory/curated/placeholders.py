"""Tells the blanks of a template from statements. In doubt, it is a statement."""

import re

# What a memory file itself is a list of. "No rate limiting yet" names something else, so it is a belief.
_OWN_CONTENT = (
    r"(?:(?:open|known|active|standing|recorded|technical|org|project) ){0,2}"
    r"(?:entry|entries|items?|facts?|decisions?|rules?|threads?|debts?|events?|notes?|candidates?)"
)
_NONE_YET = re.compile(
    rf"\W*_*(?:(?:none|nothing|no {_OWN_CONTENT})(?: (?:here|recorded|logged|added))? yet|none|empty)[\W_]*",
    re.IGNORECASE,
)
_BLANK_TO_FILL = re.compile(
    r"(?:[^:：]{1,60}[:：])?[\W_]*?(?:<[\w ,/'-]+ [\w ,/'.-]+>|<name>|YYYY-MM-DD|TBD|TODO|\.\.\.)[\W_]*"
    r"|(?:\*\*[^:：]{1,60}[:：]\*\* ?)?\[[^\[\]\d]+\]|(?:n/a)?[\W_]*",
    re.IGNORECASE,
)
_ABOUT_THE_FILE = re.compile(
    r"This (?:file|document) (?:records|tracks|documents|provides)(?:(?!never|always|must)[^.:;`\d])*\."
    r"|本文[档件]记录[^。：；`\d]*。"
)


def is_placeholder(shape: str, body: str) -> bool:
    """Whether a block is no entry. It stays in its file all the same."""
    if shape == "paragraph" and _ABOUT_THE_FILE.fullmatch(body):
        return True
    cells = [cell.strip() for cell in body.split("|")] if shape == "row" else [body]
    return len(body) < 200 and all(says_none_yet(cell) or _BLANK_TO_FILL.fullmatch(cell) for cell in cells)


def says_none_yet(body: str) -> bool:
    """Whether it says only that its section is empty, so that the first entry takes its place."""
    return bool(_NONE_YET.fullmatch(body))
