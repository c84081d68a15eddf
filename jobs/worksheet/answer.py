"""The schema of an answer to a worksheet, and its parser."""

from functools import cache
from typing import Any

from pydantic import BaseModel, ConfigDict, StrictBool, ValidationError, model_validator

from ...memory import limits
from ...memory.errors import InputError
from ...memory.wording import shorten

_FORM = "the worksheet's instructions show the form of an answer; nothing was changed"


class _Part(BaseModel):
    # Accept numbers as strings, because a model may write an all-digit id as a number.
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        """Drop null values, which models send for fields that they mean to omit."""
        return (
            {key: one for key, one in given.items() if one is not None} if isinstance(given, dict) else given
        )


class Same(_Part):
    entries: list[str]
    keep: str


class Combine(_Part):
    entries: list[str]
    text: str
    why: str = ""


class Outdated(_Part):
    old: str
    new: str


class Describe(_Part):
    topic: str = ""
    cues: list[str] = []


class Cited(_Part):
    text: str
    entries: list[str] = []


class Lasting(_Part):
    prompt: str
    quote: str = ""
    text: str = ""
    kind: str = "rule"
    org: bool = False
    repeats: str = ""


class Answer(_Part):
    worksheet: str
    same: list[Same] = []
    combine: list[Combine] = []
    outdated: list[Outdated] = []
    distinct: list[list[str]] = []
    unsure: list[list[str]] = []
    junk: list[str] = []
    describe: dict[str, Describe] = {}
    overview: list[Cited] = []
    stale: dict[str, StrictBool | None] = {}
    lasting: list[Lasting] = []


def read_answer(text: str) -> Answer:
    data = text.encode(errors="replace")
    if len(data) > limits.ANSWER_BYTES:
        raise InputError(f"the answer is larger than the limit of {limits.ANSWER_BYTES:,} bytes")
    try:
        return Answer.model_validate_json(data)
    except ValidationError as error:
        first = error.errors()[0]
        place = shorten(".".join(map(str, first["loc"])), 60) or "the answer"
        raise InputError(f"the answer is malformed: {place}: {first['msg']}", _FORM) from None


@cache
def answer_schema(*, has_prompts: bool = False) -> dict[str, Any]:
    schema: dict[str, Any] = _compact(Answer.model_json_schema())
    if not has_prompts:
        del schema["properties"]["lasting"], schema["$defs"]["Lasting"]
    return schema


def _compact(schema: Any) -> Any:
    """The schema without titles and defaults, which only cost tokens."""
    if not isinstance(schema, dict):
        return schema
    return {key: _compact(value) for key, value in schema.items() if key not in ("title", "default")}
