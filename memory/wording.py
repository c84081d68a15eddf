"""Small helpers for the sentences that people read."""


def count(number: int, noun: str, plural: str = "") -> str:
    """`1 entry`, `2 entries`."""
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {plural or (noun[:-1] + 'ies' if noun.endswith('try') else noun + 's')}"


def shorten(text: str, width: int = 100) -> str:
    return text if len(text) <= width else text[: width - 1].rstrip() + "…"


def with_reason(why: str, other: str) -> str:
    """Two reasons as one. The fold calls this, so its result must never change."""
    if other in why or why in other:
        return max(why, other, key=len)
    return f"{why}{'' if why.endswith(('.', '!', '?')) else '.'} {other}"


def count_tokens(text: str) -> int:
    """A cautious estimate for any model: 3.5 ASCII characters to a token, and one for each other."""
    plain = len(text.encode("ascii", "ignore"))
    return -(-plain * 2 // 7) + len(text) - plain
