"""A text as it reads once its wrapped lines are joined, with the way back to its own positions."""

import re
from bisect import bisect_right

from .span import Span

_INVISIBLE = "[\xad\u034f\u180e\u200b-\u200f\u202a-\u202e\u2060-\u206f\ufeff\U000e0000-\U000e01ef]"
_BULLET = r"(?:[-*+]|[0-9]{1,9}[.)]) "
_NEW_FIELD = r"""['"]?[\w.-]{1,60}+['"]?(?:=|:(?:\s|$))"""
_GAP = (
    # After a label, its value may stand in a nested list or in a code block.
    rf"(?:(?<=[:：])|(?<= is))[ \t]{{0,9}}+(?:\r?\n[ \t>]{{0,40}}+){{1,2}}+"
    rf"(?:(?:```|~~~)\w{{0,12}}\r?\n[ \t]{{0,40}}+|(?<=[ \t]){_BULLET})?+(?!{_NEW_FIELD}|{_BULLET}|[#|])"
    # A wrapped line, unless the next one starts something new.
    rf"|(?<![=\s])(?: \\)?[ \t]{{0,9}}+\r?\n[ \t>]{{0,40}}+(?!\s|{_NEW_FIELD}|{_BULLET}|[#|]|```)"
    r"|(?<=[^\s=])(?:[ \t\xa0]{2,}+|[\t\xa0])(?=\S)"
)


class Joined:
    def __init__(self, original: str) -> None:
        self.text, self.has_invisible = original, False
        self._starts, self._shifts = [0], [0]
        """From each of these positions on, the original is ahead by so many characters."""
        if original.isprintable() and "  " not in original:
            return
        parts, done = [], 0
        for gap in re.finditer(f"({_INVISIBLE}+)|{_GAP}", original):
            filler = "" if gap[1] else " "
            self.has_invisible |= not filler
            parts += [original[done : gap.start()], filler]
            done = gap.end()
            self._shifts.append(self._shifts[-1] + len(gap[0]) - len(filler))
            self._starts.append(done - self._shifts[-1])
        self.text = "".join(parts) + original[done:]

    def in_original(self, span: Span) -> Span:
        return Span(self._position(span.start), self._position(span.end - 1) + 1, span.kind)

    def _position(self, position: int) -> int:
        return position + self._shifts[bisect_right(self._starts, position) - 1]
