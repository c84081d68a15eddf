"""The real local models, and what happens when they cannot be had."""

import json
import socket
import subprocess

import numpy as np
import pytest
from dreamfold.memory.errors import DreamfoldError
from dreamfold.memory.home import Home
from dreamfold.memory.matching.models.downloads import fetch_models, models_on_disk
from dreamfold.memory.matching.models.embedder import load_embedder
from dreamfold.memory.matching.models.entailment import Entailment, ModelJudge
from dreamfold.memory.matching.models.vector_cache import digest
from dreamfold.memory.matching.tiers import Tiers
from dreamfold.memory.matching.verdict import Judgement, Pair
from matching.judging import misjudged, model_files
from support import DREAMFOLD

REWORDED = Pair(
    "Guest sessions expire after 45 minutes.", "A guest gets thrown out once 45 minutes have gone by."
)


@pytest.fixture
def home(tmp_path, monkeypatch):
    model_files()
    monkeypatch.delenv("DREAMFOLD_MODELS")
    return Home(tmp_path / "home")


@pytest.fixture
def offline(tmp_path, monkeypatch):
    """No model on disk, and a hub at a port of ours that refuses connections."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{closed.getsockname()[1]}")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.delenv("DREAMFOLD_MODELS")
        yield


def folder_like(files, folder, weights_name):
    folder.mkdir()
    for name, path in zip((weights_name, "config.json", "tokenizer.json"), files, strict=True):
        (folder / name).symlink_to(path)
    return folder


def test_the_models_see_rewordings_and_undo_no_guard(home):
    tiers = Tiers(home, download=False)
    expected = {
        REWORDED: "same",
        Pair("Parcels are tracked through AfterShip.", "17TRACK is what follows our parcels."): "unsure",
        Pair(
            "The scanner app freezes on empty barcodes.", "Empty barcodes no longer hang the scanner."
        ): "update",
        Pair(
            "The label printer is on the guest network.", "The label printer jams on glossy stock."
        ): "distinct",
    }
    assert [judgement.verdict for judgement in tiers.judge(list(expected))] == list(expected.values())
    assert misjudged(tiers) == {}
    padding = "The runbook covers many things. " * 40
    assert tiers.judge([Pair(f"{padding}Drain it first.", f"{padding}Reboot it first.")])[0].verdict != "same"
    assert tiers.notes == []


def test_the_forward_pass_matches_transformers_and_is_safe_without_the_adapter():
    """The values are from transformers 5.17, in float32. The third pair reaches the far distance buckets."""
    slow = (
        "Builds are slow because " + "the linker reads every archive again and " * 15 + "nothing is cached."
    )
    expected = {
        Pair("The proxy buffers uploads.", "Uploads are slow."): (0.0112, 0.9873, 0.0015),
        Pair("The wiki is copied to tape each night.", "Someone backs the wiki up."): (
            0.4715,
            0.5240,
            0.0044,
        ),
        Pair(slow, "The cache is " + "not very " * 12 + "useful."): (0.1165, 0.8355, 0.0480),
    }
    model = Entailment(model_files()[1], adapter=None)
    assert np.allclose(model.odds(list(expected)), list(expected.values()), atol=0.005)
    look_alike = Pair("The label printer is blue.", "The receipt printer is red.")
    by_words = {look_alike: Judgement("distinct", "different words", 0.0)}
    assert ModelJudge(model).judge(by_words) == by_words


def test_the_shortlist_finds_by_meaning_and_older_texts_by_words(home, monkeypatch):
    monkeypatch.setattr("dreamfold.memory.matching.shortlist._SEARCHED", 3)
    shortlist = Tiers(home, download=False).shortlist()
    texts = [
        "Fonts are self-hosted.",
        "Lunch is at noon.",
        "Tabs are banned.",
        "Passwords are salted and hashed.",
    ]
    for text in [*texts, "The van needs new tyres."]:
        shortlist.add(text, text)
        assert shortlist.near(text, 1) == [(text, 1.0)]
    assert shortlist.near("How login credentials get encrypted")[0][0] == texts[3]
    assert shortlist.near("We host our fonts ourselves")[0][0] == texts[0]


def test_vectors_are_kept_between_runs_and_a_damaged_cache_is_ignored(home):
    first = load_embedder(home, download=False)
    vectors = first.vectors(["The wiki is slow."])
    first.save()
    assert load_embedder(home, download=False).knows("The wiki is slow.")
    (file,) = (home.local / "vectors").glob("*/*")
    file.write_bytes(b"cut short")
    assert np.array_equal(load_embedder(home, download=False).vectors(["The wiki is slow."]), vectors)


def test_the_vectors_of_another_engine_are_neither_used_nor_kept(home):
    weights = model_files()[0].weights
    released = home.local / "vectors" / digest(f"{weights.resolve()} {weights.stat().st_size}").hex()[:12]
    released.mkdir(parents=True)
    (released / "0.bin").write_bytes(digest("The wiki is slow.") + bytes(2 * 384))
    embedder = load_embedder(home, download=False)
    assert not embedder.knows("The wiki is slow.")
    embedder.vectors(["The wiki is slow."])
    embedder.save()
    assert not released.exists()


def test_the_vectors_match_those_of_an_onnx_runtime(home):
    """The values are from onnxruntime 1.32, which also rounds what passes between the layers."""
    vectors = load_embedder(home, download=False).vectors(
        ["The wiki is slow.", "Pages take ages to load.", "Tabs are banned."]
    )
    assert np.allclose((vectors @ vectors[0])[1:], [0.494, 0.224], atol=0.02)


def test_models_load_from_folders_and_a_damaged_one_leaves_the_words(home, tmp_path):
    embedding, entailment = model_files()
    folder = folder_like(entailment, tmp_path / "entailment", "model.safetensors")
    home.configure(
        embedding_model=folder_like(embedding, tmp_path / "embedding", "model.onnx"), entailment_model=folder
    )
    assert Tiers(home).judge([REWORDED])[0].verdict == "same"
    for damaged in (folder / "model.safetensors", tmp_path / "embedding" / "model.onnx"):
        damaged.unlink()
        damaged.write_bytes(b"not a model")
        tiers = Tiers(home)
        assert tiers.judge([REWORDED, REWORDED])[0].verdict != "same"
        assert [str(damaged.parent) in note for note in tiers.notes] == [True]


def test_a_failed_download_names_its_cause(tmp_path, offline):
    home = Home(tmp_path / "home")
    assert (models_on_disk(home), load_embedder(home, download=False)) == (False, None)
    with pytest.raises(DreamfoldError, match="could not download Xenova"):
        fetch_models(home)


def test_offline_the_dream_runs_on_words_and_says_so(machine, offline):
    for minute, port in enumerate((4300, 4310)):
        machine.remember(f"The docs server listens on port {port}.", at=f"2026-03-02T10:0{minute}:00Z")
    command = [DREAMFOLD, "--home", machine.root, "dream", "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["replaced"] == 1
    assert "judged by words alone: could not download" in done.stderr
