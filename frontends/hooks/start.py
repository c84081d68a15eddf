"""The start hooks: give the brief to a session, again after compaction, and to each subagent."""

from ...jobs.background import start_in_background
from ...memory.projects.detect import claim_location
from ...memory.sessions import Trial, forget_context, skip_arrivals
from .call import HookCall
from .current_session import note_switch
from .installed import has_later_hooks, withdraw_redirection
from .quotes import note_session
from .recipient import Recipient
from .unrecorded_work import SUBAGENT_START, UnrecordedWork


def brief_session(call: HookCall) -> None:
    adapter = call.adapter
    if call.session and adapter.resets_context():
        forget_context(call.root, call.session, adapter.subagent)
    recipient = Recipient(call, adapter.subagent)
    if adapter.subagent:  # It has been compacted.
        call.add_context(recipient.brief(later_hooks=True))
        return
    if call.session and not recipient.is_probe:
        skip_arrivals(call.root, call.session)
    if not adapter.leaves_brief_to_prompt():
        _give_brief(call, recipient)
    if recipient.is_probe or isinstance(call.session, Trial):
        return
    if call.session:
        note_session(call)
    withdraw_redirection()
    if (location := recipient.reader.location) and location.project in recipient.home.projects():
        # Bind the project to this repository. A project created with --project starts unbound, and until it
        # is bound, any repository with the same name gets its memory.
        claim_location(recipient.home, location)
    if call.adapter.switches_session():
        note_switch(call)
    start_in_background(recipient.home)


def _give_brief(call: HookCall, recipient: Recipient) -> None:
    # A fork has its parent's brief, even if it is not known yet what that contained.
    needs_brief = call.adapter.text("source") != "fork"
    if not recipient.is_probe and call.is_rewound():
        from .context import rebuild

        needs_brief |= rebuild(call)
    if needs_brief:
        mail = recipient.mail(only_new=False)
        call.add_context(recipient.brief(later_hooks=has_later_hooks(call.runtime), extra=mail))


def brief_subagent(call: HookCall) -> None:
    """Give a subagent its own brief and the entries for its task, since it cannot see the session's."""
    adapter = call.adapter
    if (task := adapter.subagent_task()) is None:
        return
    if adapter.names_subagents:
        subagent = adapter.subagent or "subagent"
    else:
        work = UnrecordedWork(call)
        work.add(SUBAGENT_START)
        subagent = work.running_subagent()
    if adapter.has_history():
        from .context import rebuild

        rebuild(call, subagent)
    recipient = Recipient(call, subagent)
    brief = recipient.brief(later_hooks=True)
    recalled = recipient.recall(prompt=task, beside=[brief]) if task else ""
    if brief or recalled:
        call.answer(adapter.subagent_answer([brief, recalled]))
