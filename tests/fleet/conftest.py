"""A project's fleet on either back end. A test that takes `crew` runs on both."""

import subprocess
import tempfile
import time

import pytest
import redis
from dreamfold.fleet.project import Fleet
from dreamfold.memory import clock
from support import Machine, program


class Crew(Machine):
    """The project `shop`. Commands are given as `crew.do("codex", "task claim", ...)`."""

    def __init__(self, root):
        super().__init__(root)
        self.home.local.mkdir(parents=True, exist_ok=True)

    def command(self, agent, action, *arguments):
        return "fleet", *action.split(), *arguments, "--project", "shop", "--agent", agent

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


@pytest.fixture(scope="session")
def server():
    # pytest's own folders are too long for a socket's name.
    with tempfile.TemporaryDirectory() as folder:
        options = ["--port", "0", "--unixsocket", f"{folder}/s", "--save", "", "--dir", folder]
        command = [program("valkey-server", "redis-server"), *options]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            try:
                while not _answers(f"unix://{folder}/s"):
                    assert process.poll() is None
                    time.sleep(0.02)
                yield f"unix://{folder}/s"
            finally:
                process.terminate()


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
