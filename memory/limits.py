"""Size limits for input and timelines, and the threshold at which deleting entries needs review."""

STATEMENT_CHARACTERS = 10_000
STEPS_CHARACTERS = 30_000
LABEL_CHARACTERS = 500
TOPIC_CHARACTERS = 80
LISTED_VALUES = 50
EVENT_BYTES = 1_000_000
ANSWER_BYTES = 1_000_000
BATCH_BYTES = 64_000_000
BATCH_ITEMS = 100_000
CURATED_BYTES = 64_000_000
YAML_DEPTH = 16
GUARDED_ENTRIES = 5
TIMELINE_LENGTH = 50


def is_mass_loss(lost: int, size: int) -> bool:
    """Whether losing `lost` of a file's `size` entries at once looks like an accident."""
    return size >= GUARDED_ENTRIES and lost * 2 > size
