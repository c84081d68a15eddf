"""How each page's time grows with the home: `python -m bench.web [--entries 100 10000] [--projects 1]`.

Each home has ten dreams and by default four projects, and is served by its own `dreamfold web`. Its entries
have topics, more of them in a larger home, and one project has an overview. A page is timed in Chromium, from
the request to the end of its load, and at the server alone. The homes take turns, so that a busy machine
slows both alike. Every search is for other words.
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from math import isqrt
from pathlib import Path
from statistics import median
from urllib.request import ProxyHandler, build_opener

from dreamfold.jobs.change import changing
from dreamfold.jobs.dream import dream
from dreamfold.jobs.explain import list_entries
from dreamfold.jobs.init import init
from dreamfold.jobs.record import remember, wrap_up
from dreamfold.jobs.report import report
from dreamfold.memory import clock
from dreamfold.memory.events.caller import Caller
from dreamfold.memory.events.item import Item
from dreamfold.memory.home import Home
from dreamfold.memory.ledger.overview import new_sentence
from dreamfold.memory.ledger.records import WORKSHEET
from playwright.sync_api import Page, sync_playwright

_PROJECTS = ("shop", "billing", "mobile", "search")
_KINDS = ("fact", "fact", "decision", "rule", "thread", "debt")
_DREAMS = 10
_SENTENCES = 12
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_VERBS = ("reads", "retries", "caches", "signs", "validates", "exports", "locks", "indexes")


class Served:
    """A home of invented statements, and the addresses of its pages."""

    def __init__(self, folder: Path, entries: int, projects: int) -> None:
        self._projects = _PROJECTS[:projects]
        self.home, self.link, self._random = Home(folder), "", random.Random(0)
        self._words = ["".join(self._random.choices(_SYLLABLES, k=3)) for _ in range(3 * entries)]
        self._topics = [word.capitalize() for word in self._words[: isqrt(entries)]]
        init(self.home)
        for back in range(_DREAMS, 0, -1):
            at = clock.shift(clock.now(), days=-back)
            wrap_up(self.home, Caller(None, "bench"), [self._item(at) for _ in range(entries // _DREAMS)])
            dream(self.home, now=at)
        self._write_overview("shop")
        # A dream asks before it replaces a hand-written line, which gives the review a question.
        self.home.path("org-memory/facts.md").write_text("- The cache holds 100 items.\n")
        remember(
            self.home,
            Caller(None, "bench"),
            Item("The cache holds 500 items.", org=True, at=clock.shift(clock.now(), minutes=1)),
        )
        last = report(self.home)
        dream(self.home)
        entry, day = list_entries(self.home)[-1].id, clock.to_day(clock.shift(clock.now(), days=-2))
        self.pages: dict[str, Callable[[], str]] = {
            "Overview": lambda: "/?",
            "Documents": lambda: "/documents?",
            "A project": lambda: "/project/shop?",
            "A project, a later page": lambda: f"/project/shop?page={entries // 500}",
            "Memory": lambda: "/memory?",
            "Memory, a later page": lambda: f"/memory?page={entries // 25 - 1}",
            "Memory, one project": lambda: "/memory?project=shop",
            "Memory on a past day": lambda: f"/memory?date={day}",
            "Search": lambda: f"/memory?q={self._word()}+{self._random.choice(_VERBS)}",
            "Search for a word in every entry": lambda: f"/memory?q={self._word()}+service",
            "An entry": lambda: f"/entry/{entry}?",
            "Review": lambda: "/review?",
            "Dreams": lambda: "/dreams?",
            "A dream": lambda: f"/dreams/{last and last.run}?",
            "Briefing": lambda: "/brief?",
            "Try a prompt": lambda: f"/brief/try?prompt=Why+is+the+{self._word()}+service+so+slow",
            "Agents": lambda: "/fleet?",
            "Set up": lambda: "/setup?",
        }

    def address(self, page: str) -> str:
        base, _, token = self.link.partition("/?")
        return f"{base}{self.pages[page]()}&{token}"

    def _write_overview(self, project: str) -> None:
        with changing(self.home) as change:
            own = [entry for entry in change.state.entries.values() if entry.project == project]
            active, draft = [entry for entry in own if entry.status == "active"], change.draft(WORKSHEET)
            for entry in self._random.sample(active, min(len(active), _SENTENCES)):
                draft.add(new_sentence(entry.text, [entry]))
            change.commit(draft)
            change.finish()

    def _word(self) -> str:
        return self._random.choice(self._words)

    def _item(self, at: str) -> dict[str, str]:
        choose, word = self._random.choice, self._word
        text = f"The {word()} {word()} service {choose(_VERBS)} {word()} {word()} for {word()} {word()}."
        place = {"project": choose(self._projects), "topic": choose(self._topics)}
        return {"text": text, "kind": choose(_KINDS), "at": at, **place}


@contextmanager
def _serving(home: Home) -> Iterator[str]:
    command = [sys.executable, "-m", "dreamfold.frontends.cli", "--home", str(home.root), "web", "--no-open"]
    with subprocess.Popen([*command, "--json"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            assert process.stdout
            yield json.loads(process.stdout.readline())["url"]
        finally:
            process.terminate()


def _at_the_server(address: str) -> float:
    opener = build_opener(ProxyHandler({}))
    started = time.perf_counter()
    with opener.open(address) as response:
        response.read()
    return (time.perf_counter() - started) * 1000


def _in_the_browser(page: Page, address: str) -> float:
    page.goto("about:blank")
    page.goto(address)
    return float(page.evaluate("performance.getEntriesByType('navigation')[0].loadEventStart"))


def _compared(homes: list[Served], name: str, timed: Callable[[str], float], repeats: int) -> str:
    rounds = [[timed(home.address(name)) for home in homes] for _ in range(repeats)]
    small, large = map(median, zip(*rounds, strict=True))
    return f"{small:.1f} | {large:.1f} | {large / small:.2f}"


def _after_a_change(served: Served, name: str) -> float:
    remember(served.home, Caller("shop", "bench"), Item(f"Note {time.time_ns()} arrived."))
    time.sleep(0.1)
    return _at_the_server(served.address(name))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entries", type=int, nargs=2, default=[100, 10_000])
    parser.add_argument("--projects", type=int, choices=range(1, len(_PROJECTS) + 1), default=len(_PROJECTS))
    parser.add_argument("--page", default="", help="only the pages whose name starts with this")
    parser.add_argument("--repeats", type=int, default=15)
    arguments = parser.parse_args()
    os.environ |= {"DREAMFOLD_MODELS": "off", "DREAMFOLD_SCHEDULER": "off"}
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        os.environ["HOME"] = str(folder)
        os.chdir(folder)
        sizes = enumerate(arguments.entries)
        homes = [Served(folder / str(number), size, arguments.projects) for number, size in sizes]
        for served in homes:
            served.link = stack.enter_context(_serving(served.home))
        chromium = stack.enter_context(sync_playwright()).chromium
        page = chromium.launch(executable_path=shutil.which("chromium")).new_page()
        small, large = (f"{len(list_entries(served.home)):,}" for served in homes)
        print(f"| Page | Browser, {small} | {large} | Ratio | Server, {small} | {large} | Ratio |")
        print("|---|---|---|---|---|---|---|")
        names = [name for name in homes[0].pages if name.startswith(arguments.page)]
        for name in names:
            server = _compared(homes, name, _at_the_server, 3 * arguments.repeats)
            browser = _compared(homes, name, lambda one: _in_the_browser(page, one), arguments.repeats)
            print(f"| {name} | {browser} | {server} |", flush=True)
        for name in filter(names.__contains__, ("Overview", "Memory", "A project")):
            times = [median(_after_a_change(served, name) for _ in range(5)) for served in homes]
            print(f"{name}, first after a change: {times[0]:.0f} ms and {times[1]:.0f} ms at the server")


if __name__ == "__main__":
    main()
