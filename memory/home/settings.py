"""This machine's settings, kept in `.dreamfold/config.toml`. They are never synced."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from ..files import decode, read_file, write_file
from ..limits import TEXT_BYTES
from ..runtimes import JUDGES


class Settings(NamedTuple):
    machine: str = ""
    remote: str = ""
    sync_timeout: int = 45
    dream_at: str = "03:00"
    background: bool = True
    ask_headless: bool = False
    brief_budget: int = 2600
    recall: bool = True
    recall_budget: int = 4000
    question_days: int = 45
    promote_sessions: int = 3
    promote_projects: int = 2
    archive_days: int = 30
    models: bool = True
    embedding_model: str = ""
    entailment_model: str = ""
    read_prompts: bool = False
    judge: str = ""
    judge_model: str = ""
    judge_key_variable: str = ""
    judge_reads: str = ""
    judge_timeout: int = 600
    judge_tokens: int = 150_000
    judge_context: int = 0
    judge_cap: int = 40
    fleet_url: str = ""
    fleet_keep_days: int = 0

    @property
    def use_models(self) -> bool:
        switch = os.environ.get("DREAMFOLD_MODELS", "").lower()
        return self.models and switch not in ("off", "0", "false", "no")

    @property
    def judge_reads_entries(self) -> bool:
        return self.judge_reads in ("entries", "code")

    def judge_terms(self, reads: str = "code") -> str:
        """The notice that a user must accept before `judge_reads` is set to `entries` or `code`."""
        code = "For an entry that may be stale, it is also sent a few lines of that project's source code. "
        return (
            "It is sent the entries of every project that is not private, with their reasons, steps and "
            f"topics. {code if reads == 'code' else ''}"
            "That takes about 5,000 to 20,000 tokens a night for each project with new notes, and at "
            f"most {self.judge_tokens:,} a day (judge_tokens)."
        )


MEANINGS = {
    "machine": "this machine's label in history",
    "remote": "the git URL that sync uses",
    "sync_timeout": "seconds that one exchange with the remote may take",
    "dream_at": "local time of the daily job",
    "background": "let hooks sync, and start the daily job at most hourly",
    "ask_headless": "ask for a wrap-up in headless runs too",
    "brief_budget": "tokens that a brief may use",
    "recall": "recall entries for a prompt, a file or a failed command",
    "recall_budget": "tokens that recall may add to one context",
    "question_days": "days from when a doubt or candidate was shown until it expires",
    "promote_sessions": "separate sessions that must back an org rule",
    "promote_projects": "projects that must back a project rule to promote it",
    "archive_days": "days before a processed event is archived",
    "models": "use the local models",
    "embedding_model": "a Hugging Face name or a folder, in place of the default",
    "entailment_model": "a Hugging Face name or a folder, in place of the default",
    "read_prompts": "let the judge and agents read the prompts that no recording covers, to find candidates",
    "judge": f"the language-model judge: {', '.join(JUDGES)}, or an OpenAI-compatible URL",
    "judge_model": "the model that this judge should use",
    "judge_key_variable": "the environment variable that holds the endpoint's API key",
    "judge_reads": "what the judge is sent: pairs in doubt, entries, or code too; pairs until you agree",
    "judge_timeout": "seconds that one call of the judge may take",
    "judge_tokens": "tokens that the judge may use in one day",
    "judge_context": "the judge's context size in tokens; 0 means 4,096 for Ollama, and large for others",
    "judge_cap": "pairs sent in one day to a judge that reads only pairs",
    "fleet_url": "a redis:// URL for a fleet beyond one machine",
    "fleet_keep_days": "days before the daily job deletes settled fleet mail; 0 keeps it",
}

_PLAIN_LINE = re.compile(r'(\w+) = ("[^"\\]*"|\d+|true|false)')
SWITCHES = {"true": True, "on": True, "yes": True, "false": False, "off": False, "no": False}


def read_settings(path: Path) -> Settings:
    """The settings in a file. Unknown keys are ignored, since a newer version may have written them."""
    data = read_file(path, TEXT_BYTES)
    if not data:
        return Settings()
    try:
        known = {key: _checked(key, value) for key, value in _parse(decode(data)).items() if key in MEANINGS}
    except (ValueError, InputError) as error:
        raise InputError(f"{path}: {error}", "correct that line, or delete it for the default") from None
    return Settings(**known)  # type: ignore[arg-type]


def _parse(text: str) -> dict[str, object]:
    # Parse simple lines directly, because importing a TOML parser is too slow for a hook.
    lines = [_PLAIN_LINE.fullmatch(line) for line in text.split("\n") if line]
    plain: dict[str, object] = {line[1]: line[2].strip('"') for line in lines if line}
    if len(plain) == len(lines):
        return plain
    import tomllib

    return tomllib.loads(text)


def write_settings(path: Path, **changes: object) -> None:
    """Change some settings, keeping the file's other lines and comments."""
    import tomlkit

    read_settings(path)
    document = tomlkit.parse(decode(read_file(path, TEXT_BYTES) or b""))
    for key, value in changes.items():
        document[key] = _checked(key, value)
    write_file(path, tomlkit.dumps(document).encode())


def _checked(key: str, value: object) -> str | int | bool:
    if key not in MEANINGS:
        raise InputError(f'there is no setting "{key}"', "`dreamfold config` lists them")
    default, text = Settings._field_defaults[key], str(value).strip()
    if isinstance(default, bool):
        if text.lower() not in SWITCHES:
            raise InputError(f'{key} must be true or false, not "{text}"')
        return SWITCHES[text.lower()]
    if isinstance(default, int):
        if not text.isdecimal() or (default and int(text) < 1):
            raise InputError(f'{key} must be a whole number{" above 0" if default else ""}, not "{text}"')
        return int(text)
    if key == "judge_reads" and text not in ("", "pairs", "entries", "code"):
        raise InputError(f'judge_reads must be pairs, entries or code, not "{text}"')
    if key == "dream_at":
        hour, _, minute = text.partition(":")
        if not (hour.isdecimal() and minute.isdecimal() and int(hour) < 24 and int(minute) < 60):
            raise InputError(f'dream_at must be a time such as 03:00, not "{text}"')
    return text
