"""Tells the text that a template brought along from the text that somebody meant."""

import re

from ...memory.statement import noise

_SLOT = r"\[[^\[\]\d]+\]|\{\w[\w,/' -]* [\w,.…/' -]+\}|<[^<>=]+ [^<>=]+>|YYYY-MM-DD(?: HH:MM(?::SS)?)?|X{3,}"
_UNFILLED = re.compile(
    rf"(?:[^:：]{{1,60}}[:：])?(?:{_SLOT}|TBD|TODO|N/A|[\W_])*+"
    r"|\W*(?:(?:none|nothing|no)(?: \w+){0,4} (?:yet|so far)|none(?: currently| at this time)?"
    r"|to be (?:determined|defined|added|filled(?: in)?|documented|updated)|coming soon"
    r"|暂无|待定|待补充|无|なし|未定)\W*",
    re.IGNORECASE,
)
_ABOUT_THE_FILE = re.compile(
    r"\W*(?:(?:this|the following) (?:file|document|log|page|section|guide) (?:is (?:used|intended|meant) to "
    r"|will )?(?:provides?|records?|tracks?|documents?|contains?|describes?|outlines?|lists?|captures?|serves"
    r"|defines?|explains?|summari[sz]es?|holds?|gives?|is (?:optional|a|an|the))\b"
    r"|it is optional, but recommended|[\dYMDHS :-]*log of updates made"
    r"|(?:last (?:updated|modified|reviewed)|updated|created|最后更新|更新日期|最終更新)"
    r"\W+[\w ,:/-]{4,30}\W*$"
    r"|(?:add|describe|list|document|insert|put|write) .{1,60} here\W*$"
    r"|(?:本|此|该|这个)(?:文档|文件)(?:用于|旨在)?(?:记录|提供|描述|跟踪|包含|概述|为)|この(?:ファイル|ドキュメント)は)",
    re.IGNORECASE,
)
_GOES_ON = re.compile(r"(?:\w+,? )?(?:it|this (?:file|document))\b", re.IGNORECASE)
_RULE_INSIDE = re.compile(r"\b(?:never|always|must|do not|don't)\b", re.IGNORECASE)
_STRUCK_OUT = re.compile(r"(?:\[.\] )?~~[^~]+~~.{0,40}")

# Headings made of these words alone say nothing about the statements under them.
_GENERAL = """
    a about active added additional agent agents ai an and architectural architecture assistant bank brief
    claude code codex coding context contributor copilot core critical current cursor decision decisions
    development facts feedback for gemini general global group guidance guide guideline guidelines important
    index info information instruction instructions introduction key knowledge learnings local log md memories
    memory misc miscellaneous my note notes of other overview patterns personal preferences product project
    record records reference references repo repository reusable rule rules summary system the this tips to
    considerations insights todo todos user 决策日志 决策记录 项目概述 概述 备注 规则 概要 メモ
"""
_GENERAL_WORDS = frozenset(_GENERAL.split())


def is_filler(text: str) -> bool:
    return not without_filler(text)


def without_filler(text: str) -> str:
    if (len(text) < 200 and (_UNFILLED.fullmatch(text) or noise(text))) or _STRUCK_OUT.fullmatch(text):
        return ""
    if not _ABOUT_THE_FILE.match(text):
        return text
    return " ".join(
        sentence
        for sentence in re.split(r"(?<=\.) |(?<=。)", text)
        if _RULE_INSIDE.search(sentence) or not (_ABOUT_THE_FILE.match(sentence) or _GOES_ON.match(sentence))
    ).strip()


def is_general(heading: str, project: str | None = None) -> bool:
    """Whether a heading names no subject, other than the project that its statements go to anyway."""
    words = set(re.findall(r"[^\W\d_]+", heading.lower()))
    return words <= _GENERAL_WORDS | set(re.findall(r"[^\W\d_]+", project or ""))


def is_navigation(heading: str) -> bool:
    return heading.lower() in ("table of contents", "contents", "toc", "what's in memory", "目录", "目次")
