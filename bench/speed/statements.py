"""Seeded streams of statements: varied ones as agents write them, and an unfriendly set of look-alikes."""

import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice

Item = dict[str, str]

_WORDS = {
    "area": """billing checkout catalog search inventory shipping refund payout ledger invoice coupon loyalty
        review rating session account profile consent audit export import report forecast pricing tax fraud
        warehouse courier label parcel supplier purchase quote contract ticket chat email push banner video
        image upload archive backup tenant licence trial survey calendar booking payroll expense travel fleet
        route sensor firmware device telemetry""",
    "part": """service worker gateway importer exporter scheduler indexer dashboard consumer publisher crawler
        validator renderer notifier reconciler client adapter proxy pipeline daemon webhook cronjob parser
        migrator sweeper aggregator resolver dispatcher console widget""",
    "place": "staging production development CI preview canary sandbox QA",
    "tool": """Postgres Redis Kafka RabbitMQ SQLite DynamoDB ClickHouse Elasticsearch Memcached NATS MinIO
        Terraform Ansible Helm Nginx Envoy Celery Temporal Airflow Prometheus Sentry Grafana Vault
        Playwright pytest Jest Vite esbuild Bazel Gradle Poetry Alembic Prisma gRPC GraphQL Protobuf Avro""",
    "thing": """orders invoices receipts thumbnails signatures tokens addresses currencies timezones
        permissions discounts shipments balances snapshots manifests comments translations certificates
        metrics cursors drafts barcodes passwords locales quotas tags variants subscriptions chargebacks""",
    "verb": """validate encrypt deduplicate compress normalise paginate sign cache retry throttle redact
        batch shard sort archive replay mirror hash escape""",
    "setting": "timeout interval lifetime deadline backoff cooldown heartbeat lease",
    "fault": "deadlocks crashes hangs restarts stalls overflows panics thrashes",
    "state": "empty expired duplicated missing oversized unsigned malformed locked stale reordered",
    "team": "platform payments growth security mobile data support design",
}
_VARIED = [
    ("fact", "The {name} listens on port {port} in {place}."),
    ("fact", "In {place}, the {setting} of the {name} is {small} seconds."),
    ("fact", "The {name} keeps its {thing} in {tool}."),
    ("fact", "`{area}_{part}.{verb}_{thing}` raises E{port} when {thing2} are {state}."),
    ("fact", "The {team} team owns the {name} and its {thing}."),
    ("fact", "Run `make {verb}-{area}-{thing}` before testing the {part} against {tool}."),
    ("fact", "Settings for {area} {thing} live in config/{area}/{part}_{verb}.yaml."),
    ("fact", "{tool} drops {state} {thing} silently, so the {name} has to {verb} them first."),
    ("fact", "Set {AREA}_{PART}_{THING}=1 to make {place} {verb} {thing2}."),
    ("fact", "POST /v{digit}/{area}/{thing}/{verb} returns 409 for {state} {thing2}."),
    ("decision", "We chose {tool} over {tool2} to {verb} {area} {thing}."),
    ("decision", "The {name} will {verb} {thing} itself rather than leave that to {tool}."),
    ("decision", "{Area} {thing} are kept for {small} days, then handed to the {area2} {part}."),
    ("decision", "After the {place} outage, the {name} was split so that {state} {thing} go to a {tool} "
        "queue of their own, which the {team} team drains."),
    ("rule", "Always {verb} {area} {thing} before they reach the {area2} {part}."),
    ("rule", "Never let the {name} write {state} {thing} to {tool}."),
    ("thread", "{Area} {thing}: the {part} can {verb} them now; the {tool} side is next (PR #{port})."),
    ("debt", "The {name} {fault} when more than {port} {thing} are {state}."),
    ("event", "Version {digit}.{small}.0 of the {name} went to {place}."),
]  # fmt: skip
_ALIKE = [("fact", "The {area} {part} {thing} {setting} in {place} is {small} seconds.")]
_REASONS = [
    "The {team} team asked for it.",
    "{tool2} could not cope with {state} {thing2}.",
    "It {fault} under load otherwise.",
]
_REPEATS, _CHANGES = 0.10, 0.05
_EVENTS_A_SESSION = 6


def stream(
    number: int, *, seed: int = 1, alike: bool = False, project: str = "api", days: int = 25
) -> list[Item]:
    """Items for `wrap-up`, spread over the last days. A tenth repeat an earlier one, and some change one."""
    start, step = datetime.now(UTC) - timedelta(days=days), timedelta(days=days) / (number + 1)
    return [
        item
        | {
            "project": project,
            "at": (start + step * position).isoformat(),
            "agent": ("claude", "codex", "gemini")[position // _EVENTS_A_SESSION % 3],
            "session": f"s{seed}-{position // _EVENTS_A_SESSION}",
        }
        for position, item in enumerate(islice(_items(random.Random(seed), alike), number))
    ]


def _items(rng: random.Random, alike: bool) -> Iterator[Item]:
    words = {slot: listed.split() for slot, listed in _WORDS.items()}
    said: list[tuple[str, str, dict[str, str]]] = []
    while True:
        chance = rng.random()
        if said and chance < _REPEATS + _CHANGES:
            kind, template, slots = rng.choice(said)
            slots = slots | _numbers(rng) if chance >= _REPEATS else slots
        else:
            kind, template = rng.choice(_ALIKE if alike else _VARIED)
            slots = {slot + twin: rng.choice(listed) for slot, listed in words.items() for twin in ("", "2")}
            slots |= {slot.upper(): slots[slot].upper() for slot in ("area", "part", "thing")}
            slots |= {"name": f"{slots['area']} {slots['part']}", "Area": slots["area"].title()} | _numbers(
                rng
            )
            said.append((kind, template, slots))
        why = rng.choice(_REASONS).format(**slots) if kind in ("decision", "rule") else ""
        yield {"kind": kind, "text": template.format(**slots), "why": why}


def _numbers(rng: random.Random) -> dict[str, str]:
    return {
        "port": str(rng.randrange(1000, 9999)),
        "small": str(rng.randrange(2, 90)),
        "digit": str(rng.randrange(1, 5)),
    }


def guarded_rules() -> list[dict[str, object]]:
    """200 rules with one guard each: three quarters on commands, and the rest on edits."""
    commands = [{"text": f"Never run `make wipe-{n}`.", "guards": [f"make wipe-{n}"]} for n in range(150)]
    edits = [{"text": f"Never edit `gen{n}/`.", "guard_edits": [f"gen{n}/**/*.py"]} for n in range(50)]
    return [rule | {"kind": "rule"} for rule in (*commands, *edits)]
