"""Distinguishes a prompt that asks for work from small talk, and from text that a runtime inserted.

The word lists affect only ranking and whether recall stays silent. The prompt hook calls this before it loads
anything else, so this module imports nothing.
"""


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


CONVERSATIONAL = word_set("""
    a about above absolutely actually after again agree agreed ah ahead all almost already alright also
    always am amazing an and another answer any anyone anything anyway apologies appreciate appreciated
    are aren around as ask asked at away awesome back bad be because been before being below best better
    bit both brilliant but by bye came can cannot carry change changed changes cheers come continue cool
    correct could couldn course d day dear definitely did didn different differently do does doesn doing
    don done down each earlier either elaborate else enough even evening ever every everything exactly
    excellent explain fair fantastic far feel few fine finish finished first for forget forward from
    further get getting give glad go goes going gone good goodbye got gotcha great guess ha had haha hang
    happen happened has hasn have haven having he hear hello help helped helpful helps her here hey hi him
    his hm hmm hmmm hold hope how huh i idea if ignore in indeed instead interesting into is isn it its
    job just k keep kind knew know last later leave less let lets lgtm like little ll lol look looked
    looking looks lot lovely m made make makes many may maybe me mean meant might mind minute moment more
    morning most move much must my nah neat need needs neither never nevermind next nice night no none
    nope not noted nothing now of off oh ok okay on once one ones only oops option or other others our out
    over pardon perfect perhaps pick please pls point prefer pretty previous probably proceed quick
    quickly quite rather re ready really reasonable recap remaining rest right s said same say second see
    seem seems sense shall she shorter should shouldn show simpler simply so some someone something soon
    sorry sound sounds start step still stop stuff suggest suggested suggestion summarise summarize super
    sure t take talk tell than thank thanks that the their them then there these they thing things think
    third this those though thought through thx time to today told tomorrow too tried true try trying two
    ty ugh um understand understood up us use ve very wait want wanted was wasn way we welcome well went
    were what whatever when where which while who why will with won wonderful work worked working works
    would wouldn wow wrong y yay yea yeah yep yes yesterday yet you your yours yup
    bien bitte bueno ça continúa continua continuez accord danke genau gracias
    grazie gut ja merci nein obrigada obrigado oui sí sigue sim super vale weiter да
    давай дальше нет ок отлично продолжай спасибо хорошо 好 好的 继续 谢谢 可以 是的 はい ありがとう
    続けて 네 감사합니다 계속
""")
"""Words that are common in conversation and name no subject."""
_GENERAL = word_set("""
    actual add added adding adds avoid between call called calling calls check create ensure etc example
    existing file files fix fixed follow following important include includes including long new note per put
    run running runs set sets since such under unless until update used uses using via whether within without
    write
""")
"""Words that any task may use. They are not small talk, but are weak evidence that an entry matches."""
_POINTERS = word_set("that this it those these you your me my m let thanks thank cheers sorry")
_PREAMBLE = word_set(
    "ok okay alright yes yeah great good thanks now then and so please can could you let s lets go ahead"
)
_MOST_SUBJECTS_OF_A_REMARK = 2

# The openings of prompts that a runtime or a tool wrote, not a person.
_MACHINE_OPENINGS = (
    "[request interrupted",
    "[system",
    "caveat: the messages below",
    "stop hook feedback",
    "system: ",
    "this session is being continued from",
    "another language model started to solve",
    "# agents.md instructions for",
    "base directory for this skill",
    "dreamfold:",
)
_MACHINE_TAGS = word_set("""
    aborted bash caveat command context dreamfold heartbeat hook ide instructions notification output
    reminder stderr stdout system teammate tick
""")
_LONGEST_SMALL_TALK = 400


def is_small_talk(prompt: str) -> bool:
    """Whether the prompt is only small talk or a runtime's text, so that no entry can be relevant."""
    typed = typed_part(prompt)
    return len(typed) < _LONGEST_SMALL_TALK and all(map(is_chatter, words_in(typed)))


def is_chatter(word: str) -> bool:
    """Whether a lower-case word is small talk. Small numbers and single letters count: they pick options."""
    return word in CONVERSATIONAL or (len(word) < 3 and word.isdigit()) or (len(word) == 1 and word.isascii())


def names_a_subject(word: str) -> bool:
    return not is_chatter(word) and word not in _GENERAL


def is_remark(prompt: str) -> bool:
    """Whether a short prompt is about the conversation ("that was fast") and not an order ("deploy it")."""
    words = words_in(prompt)
    opening = next((word for word in words if word not in _PREAMBLE), "")
    is_short = sum(map(names_a_subject, words)) <= _MOST_SUBJECTS_OF_A_REMARK
    is_how_to = words[:1] in (["how"], ["where"], ["which"]) and not {"i", "we"}.isdisjoint(words)
    return is_short and is_chatter(opening) and not is_how_to and not _POINTERS.isdisjoint(words)


def words_in(text: str) -> list[str]:
    return "".join(letter if letter.isalnum() else " " for letter in text.lower()).split()


def typed_part(prompt: str) -> str:
    """What the person typed: the prompt without the tagged blocks that a runtime put before or after it."""
    text = prompt.strip()
    while name := _machine_tag(text):
        text = text.partition(f"</{name}>")[2].strip()
        # The text after a notification is also written by the runtime.
        if "notification" in name:
            return ""
    while text.endswith(">") and (name := _machine_tag("<" + text.rpartition("</")[2])):
        before, found, _ = text.rpartition(f"<{name}")
        text = before.strip() if found else ""
    if text[:60].lower().startswith(_MACHINE_OPENINGS):
        return ""
    command, _, arguments = text.partition(" ")
    is_slash_command = command[:1] == "/" and command[1:].replace("-", "").replace(":", "").isalpha()
    return arguments if is_slash_command else text


def _machine_tag(text: str) -> str:
    """The name of the runtime's tag that the text starts with; empty if there is none."""
    if not text.startswith("<"):
        return ""
    name = text[1:80].partition(">")[0].partition(" ")[0]
    parts = name.lower().replace("_", "-").split("-")
    return name if any(part in _MACHINE_TAGS for part in parts) else ""
