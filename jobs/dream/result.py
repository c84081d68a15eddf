"""What a dream returns."""

from collections import Counter
from typing import NamedTuple

from ..report import Report


class Dreamed(NamedTuple):
    report: Report
    warnings: list[str]
    files: dict[str, tuple[bytes | None, bytes | None]]
    """Of a dry run, each file that would change: before and after."""

    def as_json(self) -> dict[str, object]:
        """Its counts include those of the hand edits that it found."""
        counts = Counter(self.report.whole().counts)
        counts.update(self.report.hand_edits.counts if self.report.hand_edits else {})
        return self.report.as_json() | counts | {"warnings": self.warnings}
