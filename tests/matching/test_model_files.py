"""The default models are pinned: downloads are verified, and damaged files are reported and replaced."""

import json
import os
import subprocess
import sys
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from dreamfold.memory.home import Home
from dreamfold.memory.matching.models.downloads import models_on_disk
from dreamfold.memory.matching.models.health import model_problems
from matching.judging import model_files

COMMIT = "c0ffee" * 6 + "c0ff"
FILES = {"config.json": b"{}", "tokenizer.json": b"[]", "model.safetensors": b"weights"}
# In a process of its own, since the hub's client reads its address when it is imported.
OBTAIN = f"""
import sys
from dreamfold.memory.errors import DreamfoldError
from dreamfold.memory.matching.models.downloads import Model, Pin, obtain
from dreamfold.memory.wording import quiet
pin = Pin({COMMIT!r}, { {name: (len(data), sha256(data).hexdigest()) for name, data in FILES.items()}!r})
if "unpinned" in sys.argv:
    pin = None
try:
    print(obtain(Model("acme/small", ("model.safetensors",), pin), quiet).weights)
except DreamfoldError as error:
    print(error.message)
"""


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers["User-Agent"]))
        self.server.authorizations.add(self.headers["Authorization"])
        listing = {"id": "acme/small", "siblings": [{"rfilename": name} for name in FILES]}
        body = self.server.files.get(self.path.rpartition("/")[2], json.dumps(listing).encode())
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", f'"{sha256(body).hexdigest()}"')
        self.send_header("X-Repo-Commit", COMMIT)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.requests, server.authorizations, server.files = [], set(), dict(FILES)
        variables = {
            name: value for name, value in os.environ.items() if not name.startswith(("HF_", "HUGGING"))
        }
        variables |= {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "CLAUDECODE": "1"}
        variables |= {
            "NO_PROXY": "127.0.0.1",
            "HF_HOME": str(tmp_path),
            "HF_HUB_CACHE": str(tmp_path / "hub"),
        }
        command = [sys.executable, "-c", OBTAIN]
        server.obtain = lambda *words: subprocess.check_output(
            [*command, *words], env=variables, text=True
        ).strip()
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_download_is_of_the_pinned_commit_tells_nothing_and_mends_a_cut_off_file(hub):
    weights = hub.obtain()
    with open(weights, "r+b") as file:
        file.truncate(3)
    assert hub.obtain() == weights
    with open(weights, "rb") as file:
        assert file.read() == b"weights"
    wanted = {"/api/models/acme/small", *(f"/acme/small/resolve/{COMMIT}/{name}" for name in FILES)}
    assert {path.partition("?")[0] for path, _ in hub.requests} == wanted
    assert not any("agent/" in agent for _, agent in hub.requests)


@pytest.mark.parametrize(("model", "sent"), [("pinned", None), ("unpinned", "Bearer opensesame")])
def test_the_stored_token_is_sent_only_for_a_model_that_the_user_named(hub, tmp_path, model, sent):
    (tmp_path / "token").write_text("opensesame")
    assert hub.obtain(model).endswith(f"{COMMIT}/model.safetensors")
    assert hub.authorizations == {sent}


def test_a_file_with_other_contents_is_refused_and_not_kept(hub, tmp_path):
    hub.files["model.safetensors"] = b"WEIGHTS"
    assert "model.safetensors arrived with the wrong checksum" in hub.obtain()
    assert not list(tmp_path.rglob("model.safetensors"))


def test_the_checkup_names_a_missing_a_cut_off_and_an_altered_file(tmp_path, monkeypatch):
    real = model_files()
    monkeypatch.delenv("DREAMFOLD_MODELS")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    home = Home(tmp_path / "home")
    assert "not on disk" in model_problems(home)[0].message
    for path in (path for files in real for path in files):
        link = tmp_path / "hub" / path.relative_to(real[0].config.parents[3])
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(path)
    assert model_problems(home) == []
    whole = link.read_bytes()
    link.unlink()
    for contents, looks_whole in ((whole[:100], False), (whole[::-1], True)):
        link.write_bytes(contents)
        assert models_on_disk(home) is looks_whole
        assert model_problems(home)[0].message == f"{link} is damaged or truncated"
