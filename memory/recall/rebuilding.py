"""Rebuilds the record of what a context has from the messages that its model still sees.

This follows a rewind or a fork. An entry that is not recognised is given again.
"""

import json
import re
from collections.abc import Sequence

from .. import ids, sessions
from ..home import Home
from ..index.current import CurrentEntries
from ..wording import count_tokens
from . import brief, guarding, recall
from .formatting import entry_lines, safe
from .reader import Reader

# An entry is shown with its id in brackets. Recording a note prints the event's id.
_ID = rf"(?<=\[)[0-9a-z]{{{ids.ENTRY_LENGTH}}}(?=\])|\b[0-9a-z]{{{ids.EVENT_LENGTH}}}\b"


def rebuild_context(home: Home, reader: Reader, messages: Sequence[object]) -> None:
    # Gemini CLI escapes angle brackets.
    texts = [_as_json(message).replace("&lt;", "<").replace("&gt;", ">") for message in messages]
    whole = "\n".join(texts)
    named = filter(None, map(CurrentEntries(home).view, set(re.findall(_ID, whole))))
    views = {view.id: view for view in named if _as_json(safe(view.text))[1:-1] in whole}.values()
    recalled = "".join(part.partition(recall.CLOSING)[0] for part in whole.split(recall.OPENING)[1:])
    spent = sum(count_tokens(entry_lines(view, reader.project)) for view in views if view.id in recalled)
    refusals = "".join(text for text in texts if guarding.OPENING in text)

    sessions.forget_context(home.root, reader.session, reader.context)
    context = sessions.Context(home.root, reader.session, reader.context)
    context.claim([sessions.wording_key(view.id, view.text) for view in views], spent)
    if _as_json(brief.title_of(reader.project) + "\n")[1:-1] in whole:
        context.note_brief(reader.project)
    guarding.note_refused(home, reader, re.findall(_ID, refusals))
    sessions.note_briefed(home.root, reader.session, [view.id for view in views if f"[{view.id}]" in whole])


def _as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
