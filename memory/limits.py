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
TEXT_BYTES = 1_000_000  # one text on standard input, or a file with a few values such as the settings
REQUEST_BYTES = 64_000_000  # a hook's payload, an MCP request, or one line of a transcript
FILE_BYTES = 256_000_000  # a file that has no limit of its own
RUN_BYTES = 1_000_000_000
YAML_DEPTH = 16
GUARDED_ENTRIES = 5
TIMELINE_LENGTH = 50


def is_mass_loss(lost: int, size: int) -> bool:
    """Whether losing `lost` of a file's `size` entries at once looks like an accident."""
    return size >= GUARDED_ENTRIES and lost * 2 > size
