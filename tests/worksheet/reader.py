"""Records notes, and answers worksheets as a model would."""

import json

FACTS = "projects/shop/memory/project_facts.md"
RULES = "projects/shop/memory/rules.md"
OVERVIEW = "projects/shop/memory/overview.md"

# Three versions of one lesson, each with its own detail, which the dream does not merge.
CACHE = "Product pages are cached in `page_cache` for 15 minutes."
WARM = "A deploy empties the cache of product pages, and `make warm` refills it."
PURGE = "Editors clear one cached product page with the button in `admin/pages.py`."
CACHE_AND_WARM = f"{CACHE[:-1]}; a deploy empties the cache, and `make warm` refills it."
CACHE_AND_PURGE = f"{CACHE[:-1]}; editors clear one with the button in `admin/pages.py`."
MEDALS = "Show ranks with medal emojis."
NO_MEDALS = "The user rejected pictures on the leaderboard, and wants plain numbers."
OTHERS = ("Backups run nightly.", "Invoices are numbered per calendar year.", "Mail goes through Postfix.")


def learn(machine, *notes, day=1, project="shop"):
    """Record the notes an hour apart, dream, and return their entries' ids."""
    items = [
        {"at": f"2026-03-{day:02}T{hour:02}:00:00Z", "ref": f"pr-{day}-{hour}"}
        | (note if isinstance(note, dict) else {"text": note})
        for hour, note in enumerate(notes)
    ]
    events = machine.json("wrap-up", "--project", project, "--items", json.dumps(items))["events"]
    machine.dream()
    return [event["id"][:8] for event in events]


def sheet(machine, *options, project="shop"):
    return machine.json("worksheet", "--project", project, *options)


def answer(machine, given=None, **parts):
    """Answer a worksheet, by default the next one. If there is none, mark everything unread first."""
    given = given or sheet(machine) or sheet(machine, "--again")
    return machine.json("worksheet", "--answer", json.dumps({"worksheet": given["id"], **parts}))


def topics(**by_topic):
    return {key: {"topic": topic} for topic, keys in by_topic.items() for key in keys}


def entry(machine, key):
    return next(one for one in machine.entries("--all") if one["id"] == key)


def sections(machine, file=FACTS):
    """By heading, the first word of each line under it."""
    found, heading = {}, ""
    for line in machine.read(file).splitlines():
        if line.startswith("## "):
            heading = line[3:]
            assert heading not in found
            found[heading] = []
        elif line.startswith("- "):
            found.setdefault(heading, []).append(line.split()[1])
    return found


def questions(machine):
    return [(one["type"], [entry["id"] for entry in one["entries"]]) for one in machine.json("review")]
