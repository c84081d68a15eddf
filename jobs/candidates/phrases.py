"""The phrase list: finds plainly worded rules and decisions in a prompt, and keeps their wording.

It is the fallback for prompts that no language model has read. It misses most lasting statements, and is not
to be extended.
"""

import re
from typing import NamedTuple

_PASTED_LENGTH = 4000
_LENGTHS = range(8, 301)


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE)


_CODE_BLOCK = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_NOT_PROSE = re.compile(r"\s{4}|\t|\s*(?:[>$#/|{<\[]|\d{4}-\d\d|\w*(?i:error|warning|warn)\b)")
_BULLET = re.compile(r"^\s*(?:[-*•]|\d+[.)])\s+")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!\bvs\.)\s+|(?<=[。！？])")
_OBJECTION = _pattern(
    r"^(?:(?:no|nope|wrong|correction|that's (?:wrong|not right|incorrect))(?:[,.:;!]+|\s+[—–-]+)\s*"
    r"|actually\b,?\s*|(?:不对|不是|错了|いいえ|違います)[，、。！,]\s*)+"
)
_FILLER = _pattern(
    r"^(?:(?:ok(?:ay)?|also|and|but|so|please|again|wait|oh|yes|thanks|btw|by the way|i told you"
    r"|make sure(?: that| to)?)\b[,:]?\s+)+"
)
_REMEMBER_PREFIX = _pattern(
    r"^(?:remember|note|keep in mind|for the record|fyi|important)(?: that\b|\s*[,:])\s*"
)
_RULE = _pattern(
    r"^(?:(?:in|for|on|when|before|after|if)\b[^,]{1,60},\s*)?(?:please )?(?:you (?:should |must )?|we )?"
    # Before an inflected verb, as in "never got the email", these two words report a symptom.
    r"(?:(?:always|never)(?! (?:\w*[^\We]ed|\w*[^\Wsu]s|got|had|did)\b)"
    r"|don't ever|do not ever|remember to|stop \w+ing|avoid \w+ing|(?:don't|do not) use)\b"
    r"|\b(?:from now on|going forward|in (?:the )?future|(?:must|should) (?:always|never)|must not)\b"
    r"|^(?:i|we) prefer\b|^(?:our )?(?:rule|convention|policy)(?::| is\b)"
    r"|^(?:don't|do not) (?!bother|forget|think|need|have)\w+ .*\b(?:in|to|on|for|from|with|into)\b"
    r"|^(?:don't|do not)\b.*\b(?:ever|again|directly|without|by hand|when|whenever|before|after)\b"
    r"|, always\W*$|以后|从现在起|永远不要|不要(?:再|用|使用)|一律|今後は|これからは|必ず|絶対に"
)
_DECISION = _pattern(
    r"\b(?:we|i)(?:'ve| have)? (?:decided|chose|chosen|agreed|settled on"
    r"|(?:switched|moved|migrated) (?:to|from))\b"
    r"|^(?:let's|we'll|we will|we're|we are) (?:go(?:ing)? with|stick(?:ing)? with|us(?:e|ing)"
    r"|switch(?:ing)? to|standardi[sz](?:e|ing) on|keep(?:ing)?(?! going)|drop(?:ping)?)\b"
    r"|^(?:decision|decided)\b|决定|に決め|ことにし"
)
_PREFERENCE = _pattern(
    r"^(?:always |please )?(?:use|prefer)\b.+(?:\binstead of|\brather than|\bover|\bnot|\bnever)\s"
)
_PRACTICE = _pattern(
    r"^we (?:only |don't |do not |no longer )?(?:use|deploy|run|keep|store|support)\b"
    r"|^(?:our|the)\b.+\b(?:is|are|uses?|runs?|lives?|listens?)\b.+, not\s"
)
_TEMPORARY = _pattern(
    r"\b(?:for now|right now|just yet|yet|this time|just this once|today|never ?mind|maybe|perhaps|not sure"
    r"|i (?:wonder|guess|meant)|don't (?:worry|know|care)|anything else)\b"
)
_NEEDS_CONTEXT = _pattern(
    r"^(?:it|that|those|these|they|this is)\b"
    r"|\b(?:do|did|use|with|like|on) (?:it|that|this|those)\b(?: again)?\W*$"
    r"|\b(?:option|approach|plan) [a-d1-4]\b"
    r"|\bthe (?:first|second|third|other|last) (?:one|option|approach)\b"
)


class Statement(NamedTuple):
    text: str
    kind: str


def find_statements(message: str) -> list[Statement]:
    prose = _CODE_BLOCK.sub("\n", message)
    if len(prose) > _PASTED_LENGTH:
        return []
    lines = (line for line in prose.splitlines() if not _NOT_PROSE.match(line))
    return list(filter(None, map(_statement, sentences_of("\n".join(lines)))))


def sentences_of(prose: str) -> list[str]:
    sentences: list[str] = []
    for line in prose.splitlines():
        for sentence in _SENTENCE_END.split(_BULLET.sub("", line).strip()):
            # Join "No." to the next sentence, since it marks that sentence as a correction.
            objection = sentences.pop() + " " if sentences and _OBJECTION.fullmatch(sentences[-1]) else ""
            sentences.append(objection + sentence)
    return sentences


def _statement(sentence: str) -> Statement | None:
    text, objections = _OBJECTION.subn("", _FILLER.sub("", sentence))
    text, reminders = _REMEMBER_PREFIX.subn("", _FILLER.sub("", text))
    plain = text.replace("’", "'")
    is_short = len(text) not in _LENGTHS or (text.isascii() and len(text.split()) < 3)
    if (
        is_short
        or text.endswith(("?", "？", ":"))
        or _TEMPORARY.search(plain)
        or _NEEDS_CONTEXT.search(plain)
    ):
        return None
    if _DECISION.search(plain):
        return Statement(text, "decision")
    if _RULE.search(plain) or _PREFERENCE.search(plain):
        return Statement(text, "rule")
    if objections and plain.lower().startswith(("use ", "don't ", "do not ")):
        return Statement(text, "rule")
    if reminders or _PRACTICE.search(plain):
        return Statement(text, "fact")
    return None
