"""A project's fleet on either back end. A test that takes `crew` runs on both."""

import subprocess
import tempfile
import time

import pytest
import redis
from dreamfold.fleet.fleet import Fleet
from dreamfold.memory import clock
from support import Machine, program


class Crew(Machine):
    """The project `shop`. Commands are given as `crew.do("codex", "task claim", ...)`."""

    def __init__(self, root):
        super().__init__(root)
        self.home.local.mkdir(parents=True, exist_ok=True)

    def command(self, party, action, *arguments):
        """`claude:one` is Claude in the session "one"."""
        agent, _, session = party.partition(":")
        who = ["--agent", agent, *(["--session", session] if session else [])]
        return "fleet", *action.split(), *arguments, "--project", "shop", *who

    def attempt(self, *command):
        return self.run(*self.command(*command))

    def do(self, *command):
        return self.json(*self.command(*command))

    def refusal(self, *command, code=1):
        result = self.attempt(*command)
        assert result.code == code, result
        return result.err

    def send(self, sender, to, subject="Hello", *options, type="question", body="Are you there?"):
        return self.do(
            sender, "send", "--to", to, "--type", type, "--subject", subject, "--body", body, *options
        )

    def subjects(self, agent):
        return [message["subject"] for message in self.do(agent, "inbox")]

    def fleet(self, agent, hours_later=0):
        return Fleet(self.home, "shop", agent, ahead=hours_later * 3600)

    def sweep(self, hours_later):
        return self.json("fleet", "sweep", "--now", clock.shift(clock.now(), hours=hours_later))

    def events(self):
        return [path.read_text() for path in sorted(self.root.glob("**/events/*.md"))]


class Server:
    """A Redis server on a socket of its own, which saves only when it is told to."""

    def __init__(self, folder):
        self.folder, self.url = folder, f"unix://{folder}/s"
        self.client = redis.Redis.from_url(self.url)

    def start(self):
        options = ["--port", "0", "--unixsocket", f"{self.folder}/s", "--save", "", "--dir", self.folder]
        command = [program("valkey-server", "redis-server"), *options]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        while not _answers(self.url):
            assert self.process.poll() is None
            time.sleep(0.02)

    def kill(self):
        self.process.kill()
        self.process.wait()


def _running():
    # pytest's own folders are too long for a socket's name.
    with tempfile.TemporaryDirectory() as folder:
        running = Server(folder)
        running.start()
        yield running
        running.kill()


@pytest.fixture(scope="session")
def server():
    yield from (running.url for running in _running())


@pytest.fixture
def own_server(files):
    """A server that the test may kill or configure. `files` is on it."""
    for running in _running():
        files.home.configure(fleet_url=running.url)
        yield running


def _answers(url):
    try:
        return redis.Redis.from_url(url).ping()
    except redis.ConnectionError:
        return False


@pytest.fixture
def new_crew(tmp_path):
    return lambda name: Crew(tmp_path / name)


@pytest.fixture
def files(new_crew):
    return new_crew("home")


@pytest.fixture
def streams(files, server):
    redis.Redis.from_url(server).flushall()
    files.home.configure(fleet_url=server)
    return files


@pytest.fixture(params=["files", "streams"])
def crew(request):
    return request.getfixturevalue(request.param)
