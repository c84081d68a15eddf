"""Calls the optional language model that the settings name: an agent's command or an HTTP endpoint."""

import subprocess
from urllib.error import URLError

from ...errors import DreamfoldError, details
from ...home.settings import Settings
from .agent_cli import ask_agent
from .endpoint import ask_endpoint
from .prompt import Prompt, Reply, error_summary


def is_endpoint(settings: Settings) -> bool:
    return settings.judge.startswith(("http://", "https://"))


def ask(prompt: Prompt, settings: Settings) -> Reply:
    """Ask the model once. Any failure is a `DreamfoldError` that completes "the language-model judge ..."."""
    try:
        return (ask_endpoint if is_endpoint(settings) else ask_agent)(prompt, settings)
    except (TimeoutError, subprocess.TimeoutExpired):
        raise DreamfoldError(f"did not answer in {settings.judge_timeout} s") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise DreamfoldError("gave a reply that cannot be read") from None
    except URLError as error:
        cause = getattr(error.reason, "strerror", None) or str(error.reason)
        raise DreamfoldError(f"failed: it cannot be reached{details(error_summary(cause))}") from None
    except OSError as error:
        raise DreamfoldError(f"failed before it had answered{details(error_summary(str(error)))}") from None
