"""Finds credentials by their format: vendors' tokens and private keys.

It uses the rules of detect-secrets (Bridgecrew's maintained release) and those below. That library is too
slow to import for every `remember`, so it is loaded only for a word that looks random and is not a hash.
"""

import re
from collections.abc import Iterator
from functools import cache

from .values import SHORTEST_TOKEN, Span, is_placeholder, looks_random

_LONG_WORD = re.compile(r"(?<![\w+/=.:-])[\w+/=.:-]{20,}", re.ASCII)
_HASH_OR_TIME = (
    r"(?i)(?<![^\W_])(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{7,}+(?!-us[0-9])"
    r"|[0-9]{4}-[0-9]{2}-[0-9]{2}(?:T[0-9:.]+Z?)?|v?[0-9]{1,5}(?:[.:][0-9]{1,5})*+)(?![^\W_])"
)

_VENDORS = {
    "Anthropic key": r"sk-ant-[\w-]{20}",
    "OpenAI or similar key": r"sk-(?:(?:proj|svcacct|admin|or-v1)-[\w-]{20}|[A-Za-z0-9]{20})",
    "GitHub token": r"github_pat_\w{22}|gh[pousr]_[A-Za-z0-9]{20}",
    "GitLab token": r"gl(?:pat|dt|ft|soat|rt|cbt|imt|ptt|agent|oas)-[\w-]{20}",
    "Google key": r"AIza[\w-]{30}|GOCSPX-[\w-]{20}|ya29\.[\w-]{20}|1//0[\w-]{40}",
    "Slack token": r"(?:xox[abposre]|xapp|xoxe\.xox[bp])-[0-9][\w-]{10}",
    "Stripe key": r"[rs]k_(?:live|test)_[A-Za-z0-9]{16}|whsec_[A-Za-z0-9+/]{24}",
    "Hugging Face token": r"hf_[A-Za-z0-9]{30}",
    "package registry token": r"pypi-Ag[\w-]{40}|rubygems_[0-9a-f]{48}|dckr_pat_[\w-]{20}",
    "model vendor's key": r"(?:gsk_|xai-|pplx-|r8_|lsv2_(?:pt|sk)_)[A-Za-z0-9]{32}|(?:nvapi-|pcsk_)[\w-]{40}",
    "cloud token": r"(?:do[opr]_v1_|dapi|sbp_|shp(?:at|ss|ca|pa)_|pul-)[0-9a-f]{32}|sb_secret_[\w-]{20}",
    "service token": r"(?:lin_api_|ntn_|glsa_|nfp_|sntry[su]_|glc_)[A-Za-z0-9]{32}|(?:ATATT3|figd_)[\w-]{36}",
    "vault token": r"hv[sb]\.[\w-]{24}|dp\.(?:pt|sa|ct)\.\w{40}|ops_eyJ\w{40}|AGE-SECRET-KEY-1[A-Z0-9]{58}",
    "Tailscale key": r"tskey-[a-z]{3,8}-\w{6,24}-\w{16}",
    "Telegram bot token": r"[0-9]{8,10}:AA[\w-]{33}",
    "webhook": r"(?<=/api/webhooks/)[0-9]{17,20}/[\w-]{60}",
}
_ANY_VENDOR = r"(?a)(?<![A-Za-z0-9])(?:" + "|".join(f"({shape})" for shape in _VENDORS.values()) + ")"
_VENDOR_NAMES = tuple(_VENDORS)
_REST_OF_TOKEN = r"(?a)(?:[\w+-]|[./](?=[\w+-]{10}))*+=*"

# Detectors of detect-secrets to skip: we have rules for the first two; the third flags any SHA-512.
_UNUSED_DETECTORS = ("BasicAuthDetector", "PrivateKeyDetector", "AzureStorageKeyDetector")
# Some detect-secrets rules take quadratic time, so long words are searched in windows of this size.
_WINDOW = 512

_KEY_START = r"-{0,5}+ ?BEGIN [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?+ ?-{0,5}+|PuTTY-User-Key-File-[0-9]:"
_KEY_GAP = r"(?:[\s>]|\\[rn])*+"
_KEY_HEADER = r"(?:Proc-Type|DEK-Info|Version|Comment|Encryption|Public-Lines|Private-Lines): [^\n\\]{0,99}+"
_KEY_END = r"-{0,5}+ ?END [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?+(?: ?-{1,5})?"
_BASE64 = "[A-Za-z0-9+/=]"
_KEY_BODY = (
    rf"(?: (?:ssh|ecdsa)-[\w-]+)?(?:{_KEY_GAP}{_KEY_HEADER})*+"
    rf"(?:(?:{_KEY_GAP}{_BASE64}++(?:\.\.\.)?)++{_KEY_GAP}(?=-){_KEY_END}"
    rf"|{_KEY_GAP}{_BASE64}{{20}}{_BASE64}*+"
    rf"(?:{_KEY_GAP}(?:{_KEY_HEADER}|Private-MAC: |{_BASE64}{{20}}{_BASE64}*+|{_BASE64}++(?<==)))*+)"
)


def find(text: str) -> list[Span]:
    spans = list(_private_keys(text)) if "PRIVATE KEY" in text or "PuTTY-" in text else []
    for match in _LONG_WORD.finditer(text):
        word = match[0].lstrip("_")
        offset = match.end() - len(word)
        for start, end, kind in _tokens(word.rstrip(".:")):
            spans.append(Span(offset + start, offset + end, kind))
    return spans


def _private_keys(text: str) -> Iterator[Span]:
    """Private key blocks, even if truncated or joined into one line. A header alone is not a secret."""
    headers = list(re.finditer(_KEY_START, text))
    ends = [header.end() for header in headers[1:]] + [len(text)]
    for header, end in zip(headers, ends, strict=False):
        body = re.compile(_KEY_BODY).match(text, header.end(), end)
        if body and re.search(_BASE64 + "{12}", body[0]):
            yield Span(header.start() + header[0].startswith(" "), body.end(), "private key")


def _tokens(word: str) -> Iterator[Span]:
    if not re.search(r"[0-9A-Z]|[a-z]{16}", word):
        return
    found, position = False, 0
    while match := re.compile(_ANY_VENDOR).search(word, position):
        found, position = True, _token_end(word, match.end())
        if not is_placeholder(word[match.start() : position]):
            yield Span(match.start(), position, _VENDOR_NAMES[(match.lastindex or 1) - 1])
    if not found and _may_contain_token(word):
        yield from _library_tokens(word)


def _may_contain_token(word: str) -> bool:
    parts = re.split(r"[.:=]", re.sub(_HASH_OR_TIME, "", word))
    return any(len(part) >= SHORTEST_TOKEN and looks_random(part) for part in parts)


def _library_tokens(word: str) -> Iterator[Span]:
    for kind, rule in _library_rules():
        end = 0
        for offset in range(0, len(word), _WINDOW // 2):
            for match in rule.finditer(word, max(offset, end), offset + _WINDOW):
                start = match.start() + (match[0][0] in "=:")
                if start < end or word[start - 1 : start].isalnum():
                    continue
                end = _token_end(word, match.end())
                if not is_placeholder(word[start:end]):
                    yield Span(start, end, kind)


def _token_end(word: str, position: int) -> int:
    """Extend a match to the end of the token, since a rule matches only its minimum length."""
    rest = re.compile(_REST_OF_TOKEN).match(word, position)
    return rest.end() if rest else position


@cache
def _library_rules() -> list[tuple[str, re.Pattern[str]]]:
    """The patterns of detect-secrets. Its detectors are never run, since they can contact the vendor."""
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class

    return [
        (kind, rule)
        for kind, detector in get_mapping_from_secret_type_to_class().items()
        if detector.__name__ not in _UNUSED_DETECTORS
        for rule in getattr(detector, "denylist", ())
        # Skip rules that span several words: they cannot match a single word, and are slow.
        if ".{0," not in rule.pattern
    ]
