"""`QuickTokenizer` gives the same ids as the full tokenizer."""

import string

import pytest
from dreamfold.memory.home.settings import Settings
from dreamfold.memory.matching.models.downloads import embedding_model, find
from dreamfold.memory.matching.models.tokenizer import QuickTokenizer, load_tokenizer
from hypothesis import given
from hypothesis import strategies as st
from matching.judging import model_files

WORDS = [
    "Deduplicated",
    "config/x_y.yaml",
    "[SEP]",
    "##ing",
    "ECONNRESET",
    "3.10",
    "don't",
    "Größe",
    "部署",
    "",
]


@pytest.fixture(scope="module")
def files():
    model_files()
    return find(embedding_model(Settings()))


@pytest.fixture(scope="module")
def whole(files):
    return load_tokenizer(files, 32)


@given(st.lists(st.sampled_from(WORDS) | st.text(string.printable[:95], max_size=12), max_size=8))
def test_the_ids_are_the_same(files, whole, words):
    text = " ".join(words)
    assert QuickTokenizer(files, 32).ids(text) == list(whole.encode(text).ids)
