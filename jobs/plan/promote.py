"""Promotion: a rule that enough separate sessions and projects have recorded becomes an org rule."""

from collections.abc import Iterable

from ...memory import ids, layout
from ...memory.attributes import Attributes
from ...memory.guards import is_block
from ...memory.home.settings import Settings
from ...memory.ledger.draft import Draft
from ...memory.ledger.entries import PROMOTION, REVIVE, Entry
from ...memory.ledger.records import Add, Evidence, Merge, Move, Reword, Run
from ...memory.matching.tiers import Tiers
from ...memory.policy.details import enriching
from ...memory.policy.match import Match, Matcher
from ...memory.policy.verdicts import activate, ask, awaits_promotion, decide, departing
from ...memory.ranks import JUDGE, PERSON
from ...memory.wording import count

_LARGEST_CLUSTER = 24


def touched_by(runs: Iterable[Run]) -> list[str]:
    """The ids of the entries whose support or wording these runs changed."""
    records = (record for run in runs for record in run.records)
    changes = (record for record in records if isinstance(record, Add | Evidence | Merge | Move | Reword))
    return list(dict.fromkeys(record.id for record in changes))


class Promoter:
    def __init__(self, draft: Draft, tiers: Tiers, settings: Settings, private: frozenset[str]) -> None:
        self._draft, self._settings, self._private = draft, settings, private
        self._state, self._tiers = draft.state, tiers
        self._judged: dict[Entry, list[Match]] = {}

    def promote(self, entry_ids: Iterable[str]) -> None:
        """Consider promoting each rule among these entries, together with its equivalents in other layers."""
        named = (
            self._state.holder(self._state.entries[key]) for key in entry_ids if key in self._state.entries
        )
        touched = [entry for entry in dict.fromkeys(named) if self._is_eligible(entry)]
        if not touched:
            return
        rules = [
            entry for entry in self._state.entries.values() if self._is_eligible(entry) or is_vetoed(entry)
        ]
        layers = list({entry.project: None for entry in rules})
        matcher = Matcher(self._state, self._tiers, rules, lambda entry: entry.project)
        for entry in touched:
            if self._is_eligible(entry):
                self._consider(entry, matcher, layers)

    def _is_eligible(self, entry: Entry) -> bool:
        if entry.kind != "rule" or entry.project in self._private or entry.attributes.exception_to:
            return False
        if entry.project and (entry.attributes.paths or entry.attributes.machine):
            return False
        is_revival = any(one.type == REVIVE and self._state.is_open(one) for one in entry.questions)
        return entry.status == "active" or (awaits_promotion(entry) and not is_revival)

    def _consider(self, start: Entry, matcher: Matcher, layers: list[layout.Layer]) -> None:
        cluster = [start]
        for member in cluster:
            for match in self._matches(member, matcher, layers):
                if match.verdict == "same" and match.entry not in cluster and len(cluster) < _LARGEST_CLUSTER:
                    cluster.append(match.entry)
        others = [match for member in cluster for match in self._judged[member] if match.entry not in cluster]
        rule = next((entry for entry in cluster if entry.project is None and entry.status == "active"), None)
        if rule is None and any(map(is_vetoed, cluster)):
            return
        if rule is None and self._is_backed(cluster) and not self._contradicts_org(others):
            rule = self._promote_cluster(cluster)
            matcher.add(rule)
            layers += [None] * (None not in layers)
            self._judged.clear()
        if rule is None:
            self._ask_if_decisive(cluster)
            return
        for entry in cluster:
            if entry is not rule and not is_vetoed(entry) and self._is_same_as(rule, entry, matcher):
                decide(self._draft, rule, entry, "same", JUDGE, "the org has this rule")
        for match in others:
            if match.verdict == "update" and match.entry.project:
                self._draft.add_all(departing(self._state, match.entry, rule, match.reason))

    def _is_same_as(self, rule: Entry, entry: Entry, matcher: Matcher) -> bool:
        """Whether `entry` itself matches `rule`. Two members of a cluster may match only through others."""
        answers = (self._state.answers.get(question.id) for question in entry.questions)
        if any(answer and answer.answer == "same" for answer in answers):
            return True
        verdicts = matcher.judge(entry.text, entry.stated(), entry.attributes, [rule])
        return any(match.verdict == "same" for match in verdicts)

    def _matches(self, entry: Entry, matcher: Matcher, layers: list[layout.Layer]) -> list[Match]:
        if entry not in self._judged:
            near = [
                other
                for layer in layers
                if layer != entry.project
                for other in matcher.near(entry.text, layer, 2)
            ]
            answered = [
                other
                for question in entry.questions
                if question.type == PROMOTION
                for other in question.entries
            ]
            known = {other: self._state.verdict_on(entry, other) for other in dict.fromkeys(near + answered)}
            known.pop(entry, None)
            # An undone promotion marks the org rule distinct from its sources. Ignore that verdict, so that
            # the undone rule joins their cluster and blocks a second promotion.
            known |= {other: "" for other in known if is_vetoed(other)}
            self._judged[entry] = [
                Match(other, verdict, "answered") for other, verdict in known.items() if verdict
            ]
            self._judged[entry] += matcher.judge(
                entry.text, entry.stated(), entry.attributes, [one for one in known if not known[one]]
            )
        return [one for one in self._judged[entry] if self._is_eligible(one.entry) or is_vetoed(one.entry)]

    def _is_backed(self, cluster: list[Entry]) -> bool:
        layers = {entry.project for entry in cluster if entry.sessions()}
        has_reach = None in layers or len(layers) >= self._settings.promote_projects
        return has_reach and _independent_sessions(cluster) >= self._settings.promote_sessions

    @staticmethod
    def _contradicts_org(others: list[Match]) -> bool:
        """Whether a match contradicts an active org rule. Only a person's answer may change such a rule."""
        return any(
            m.verdict == "update" and m.entry.project is None and m.entry.status == "active" for m in others
        )

    def _promote_cluster(self, cluster: list[Entry]) -> Entry:
        projects = {entry.project for entry in cluster} - {None}
        reason = f"backed by {count(_independent_sessions(cluster), 'session')}"
        reason += f" in {count(len(projects), 'project')}" if projects else ""
        if candidate := next(filter(awaits_promotion, cluster), None):
            activate(self._draft, candidate, JUDGE, reason)
            return candidate
        first = min(cluster, key=lambda entry: (entry.at, entry.id))
        rule_id = self._state.free_id(ids.derive("org", first.id))
        file = layout.file_for(None, "rule")
        until = min((entry.attributes.until for entry in cluster), key=lambda end: (bool(end), end))
        self._draft.add(
            Add(
                rule_id,
                file,
                "rule",
                first.text,
                first.at,
                first.why,
                _without_blocks(first.attributes)._replace(until=until),
                promoted=True,
                reason=reason,
            )
        )
        rule = self._state.entries[rule_id]
        for entry in cluster:
            attributes = rule.attributes.joined(_without_blocks(entry.attributes))
            self._draft.add_all(enriching(rule, entry.text, entry.why, attributes))
        return rule

    def _ask_if_decisive(self, cluster: list[Entry]) -> None:
        """Ask about an unsure pair across layers only if the answer could lead to a promotion."""
        doubts = {
            match.entry: (member, match)
            for member in cluster
            for match in self._judged[member]
            if match.verdict == "unsure" and match.entry not in cluster and self._is_eligible(match.entry)
        }
        if doubts and self._is_backed([*cluster, *doubts]):
            member, match = max(doubts.values(), key=lambda doubt: doubt[1].confidence)
            ask(self._draft, member, match.entry, match.reason, PROMOTION)


def _independent_sessions(cluster: list[Entry]) -> int:
    """The number of sessions that recorded any of these rules. Echoes do not count; a batch counts once."""
    backing = [item for entry in cluster for item in entry.backing() if not item.echo]
    return min(
        len({item.session for item in backing}), len({item.together or item.event for item in backing})
    )


def is_vetoed(entry: Entry) -> bool:
    """Whether this org rule was forgotten, or demoted by a person. If so, it is not promoted again."""
    if entry.kind != "rule" or entry.project is not None or entry.purged:
        return False
    moves = [step.record for step in entry.history if isinstance(step.record, Move)]
    is_demoted = entry.status == "candidate" and bool(moves) and moves[-1].by == PERSON
    return entry.status == "forgotten" or is_demoted


def _without_blocks(attributes: Attributes) -> Attributes:
    """A block stays in its project, since only a person can extend it to the others."""
    return attributes._replace(guards=tuple(guard for guard in attributes.guards if not is_block(guard)))
