"""Turns text into a model's token ids."""

import json
from functools import cached_property
from typing import Any

from .downloads import ModelFiles

_BERT = {"normalizer": "BertNormalizer", "pre_tokenizer": "BertPreTokenizer", "model": "WordPiece"}
_QUICK_TEXTS = 20
_QUICK_CHARACTERS = 300


def load_tokenizer(files: ModelFiles, most_tokens: int) -> Any:
    from tokenizers import Tokenizer

    return _compiled(Tokenizer.from_file(files.tokenizer), most_tokens)


class QuickTokenizer:
    """A tokenizer that starts faster when a process reads only a few short texts. It gives the same ids.

    Compiling the whole vocabulary takes as long as loading the model. WordPiece only chooses pieces that
    occur in the text, so the first few texts each get a vocabulary of just those pieces.
    """

    def __init__(self, files: ModelFiles, most_tokens: int) -> None:
        self._files, self._most_tokens = files, most_tokens
        self._settings = json.loads(files.tokenizer.read_bytes())
        is_bert = all((self._settings.get(part) or {}).get("type") == kind for part, kind in _BERT.items())
        self._quick_left = _QUICK_TEXTS if is_bert else 0

    def ids(self, text: str) -> list[int]:
        # The shortcut is safe for printable ASCII, where the normaliser changes only case.
        if self._quick_left and len(text) <= _QUICK_CHARACTERS and text.isascii() and text.isprintable():
            self._quick_left -= 1
            return list(self._for(text).encode(text).ids)
        self._quick_left = 0
        return list(self._whole.encode(text).ids)

    @cached_property
    def _whole(self) -> Any:
        return load_tokenizer(self._files, self._most_tokens)

    def _for(self, text: str) -> Any:
        from tokenizers import Tokenizer

        model = self._settings["model"]
        words = {*text.split(), *text.lower().split()}
        pieces = {word[start:end] for word in words for end in range(len(word) + 1) for start in range(end)}
        pieces |= {model["continuing_subword_prefix"] + piece for piece in pieces}
        pieces |= {model["unk_token"], *(token["content"] for token in self._settings["added_tokens"])}
        vocabulary = {piece: model["vocab"][piece] for piece in pieces if piece in model["vocab"]}
        settings = self._settings | {"model": model | {"vocab": vocabulary}}
        return _compiled(Tokenizer.from_str(json.dumps(settings)), self._most_tokens)


def _compiled(tokenizer: Any, most_tokens: int) -> Any:
    from tokenizers import Truncation

    tokenizer.padding = None
    tokenizer.truncation = Truncation(most_tokens)
    return tokenizer.compile()
