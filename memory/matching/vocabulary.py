"""The fixed word lists that matching uses: mostly English, with function words of a few other languages.

No list is specific to a project's domain. Any further understanding of meaning is left to the models.
"""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _groups(text: str) -> list[list[str]]:
    return [group.split() for group in text.split(",")]


def _spellings(text: str) -> dict[str, str]:
    """Parse comma-separated groups of words into a map from each later word to its group's first."""
    return {other: first for first, *others in _groups(text) for other in others}


ARTICLES = _words("""
    a an the this that these those its their our your my his her
    el la los las un una le les une der die das den dem ein eine einen einem einer o os um uma
""")
COPULAS = _words("is are was were be been being am es son ist sind est sont é são 是 为 は")
LINKING_VERBS = COPULAS | _words("""
    has have had having do does did will would shall should must can could may might get gets got
    está están se wird werden muss müssen doit
""")
PREPOSITIONS = _words("""
    of to in on at by for from with w/ as into onto via through using per within across against during
    de del en con por para al im mit für von zu bei auf dans avec par pour sur du des em com pelo pela
""")
CAUSES = _words("because so otherwise hence therefore")
CONDITIONS = _words("if when whenever while")
SETTINGS = CONDITIONS | _words("in on for at during")
# Each of these starts a new clause, which ends the scope of a negation.
CONJUNCTIONS = CAUSES | CONDITIONS | _words("but since whereas though")
PRONOUNS = _words("""
    it it's they they're them we we're we've we'll ours us you you'll you're i i'm i've me there there's here
    that's which who whom whose what where how why he she
""")
JOINS = _words("and or then than y und et que")
FUNCTION_WORDS = ARTICLES | LINKING_VERBS | PREPOSITIONS | CONJUNCTIONS | PRONOUNS | JOINS
ONLY_ENGLISH = _words("""
    the this that these those its their our your are were be been has have does should must can with from into
    and or to by when if because it they which not never always only each every before after through use uses
""")
# Chinese particles, which have a grammatical role and no content.
PARTICLES = _words("的 之 了 地 得 以 在 会 都 也 要 个 把 将 并 和")

NEGATIONS = _words("""
    not no never none nothing nobody neither nor cannot avoid dont
    nunca jamás ningún nicht kein keine keinen nie niemals pas jamais não non не нет нельзя никогда
    不 没 沒 无 無 勿 别 未 非 禁
""")
# These negate what follows them, as in "without a key".
REJECTIONS = _words("without unlike sin ohne sans sem без")

# Words that introduce a claim, as in "worth knowing: ..." or "I noticed that ...".
INTRODUCTIONS = _words("""
    note noting noted remember remembering reminder fyi btw nb psa important importantly worth mention
    mentioning noticed noticing found learned learnt discovered realised realized verified confirmed aware
    decided agreed settled concluded conclusion decision knowing takeaway lesson gotcha
""")
USES = _words("use uses used using")
NEEDS = _words("need needs require requires")
# Words that are not part of a statement's content.
FILLER = (
    INTRODUCTIONS
    | USES
    | _words("""
    actually really just simply basically essentially generally currently please kindly worthwhile confirm
    confirming turns apparently indeed definitely certainly absolutely clearly obviously thing things
    something anything anyone anybody everyone everybody someone sure always ever all any each every very
    quite fully full entirely completely whole entire itself themselves own still already again about around
    roughly approximately exactly precisely okay ok well anyway going need needs needed require requires
    required mandatory kept keep keeps done happens happen perform performs performed yes
""")
)
# Words with so little meaning that a rewording may add or drop them.
LIGHT = _words("""
    go come make take put set give run work way place time follow handle manage base do try want know
    here along case point kind sort form part matter stay remain
""")

# Phrases that are read as one word, or as none.
PHRASES = {
    tuple(phrase): word
    for word, phrases in {
        "": """by the way, in general, in fact, of course, make sure, makes sure, be sure, at the moment,
            at present, right now, for now, as a rule, in practice, going forward, at all, end up,
            ends up, ended up, i.e, e.g, at any given time, at all times, go ahead and, happen to""",
        "note": """heads up, keep in mind, bear in mind, for the record, for reference, for future reference,
            for what it's worth, turns out, turned out, to be clear, note to self, can confirm""",
        "every": "every single, each and every",
        "not": "decided against, voted against, opted against, advise against",
        "to": "in order to",
        "thing": "one thing, one of",
        "never": "under no circumstances, at no point",
        "no-longer": "no longer, ya no, nicht mehr, 不 再",
        "anymore": "any more, any longer",
        "now": "from now on, these days, as of",
        "also": "as well, in addition",
        "and": "as well as",
        "instead-of": "instead of, rather than, in place of, as opposed to",
        "because": "due to, owing to",
        "enabled": "turned on, turn on, turns on, switched on, switch on",
        "disabled": "turned off, turn off, turns off, switched off, switch off",
        "maximum": "at most, up to, no more than, capped at, limited to",
        "minimum": "at least, no less than, no fewer than",
        "manually": "by hand",
        "hourly": "every hour, each hour, once an hour",
        "daily": "every day, each day, once a day",
        "nightly": "every night, each night",
        "weekly": "every week, each week, once a week",
        "monthly": "every month, each month, once a month",
        "pr": "pull request, pull requests, merge request, merge requests",
        "frontend": "front end",
        "backend": "back end",
        "login": "log in, logs in, sign in, signs in",
        "logout": "log out, logs out, sign out, signs out",
        "e2e": "end to end",
        "sso": "single sign on",
        "2fa": "two factor authentication, two factor auth",
        "start": "kick off, kicks off, kicked off",
        "production": "生 产, 线 上, 本 番",
        "development": "开 发, 開 発",
    }.items()
    for phrase in _groups(phrases)
}

ABBREVIATIONS = _spellings("""
    production prod, development dev, database db dbs, configuration config configs cfg conf,
    environment env envs, variable var vars, repository repo repos, directory dir dirs, application app apps,
    documentation docs doc, dependency dep deps, kubernetes k8s, postgresql postgres pg, mongodb mongo,
    javascript js, typescript ts, authentication auth authn, authorization authz authorisation, maximum max,
    message msg msgs, request req reqs, package pkg pkgs, library lib libs, parameter param params,
    argument arg args, function fn func funcs, character char chars, credential creds, certificate cert certs,
    service svc svcs, specification spec specs, administrator admin admins, information info, temporary temp,
    internationalization i18n internationalisation, localization l10n localisation, accessibility a11y,
    asynchronous async, automatically auto, background bg, frontend fe, transaction txn tx,
    connection conn conns, organization org orgs organisation, average avg, number num, image img,
    version ver, pr prs, color colour, license licence, catalog catalogue, behavior behaviour,
    infrastructure infra, performance perf, password pwd, gateway gw, column col cols, command cmd,
    reference ref refs, source src, destination dest dst, address addr, statistic stats, attribute attr attrs,
    permission perms, notification notif notifs, deployment deploy deploys, synchronization sync,
    namespace ns, terraform tf, python py, error err, response resp, index idx indices, management mgmt
""")

# Words that are synonyms in notes about software.
SYNONYMS = _spellings("""
    directory folder, delete remove erase, edit modify alter, store save persist retain, start launch begin,
    run execute ran, check verify validate, choose chose chosen pick picked prefer favor favour,
    argument parameter, fetch retrieve, send sent, write written wrote, build built, rebuild rebuilt,
    show shown display, make made, take taken took, hold held, give given gave, break broke broken,
    allow permit, before prior, bypass skip, live reside located, minimum min, deploy deployment,
    draw drawn, go goes went, come came, queue queued
""")
# Antonyms, parsed as negations: "disabled" becomes "not enabled".
OPPOSITES = _spellings("""
    enable disable, include exclude, allow forbid forbidden prohibit disallow ban, accept reject refuse,
    require optional, show hide hidden, pass fail, present absent missing,
    aktiviert deaktiviert, activado desactivado, activé désactivé
""")
# Paired words such as "read" and "write". Each can have its own value, so neither updates the other.
COUNTERPARTS = _groups("""
    read write, send receive, import export, upload download, input output, push pull, publish consume,
    publish subscribe, produce consume, encode decode, encrypt decrypt, inbound outbound, incoming outgoing,
    ingress egress, request response, client server, source destination, minimum maximum, width height,
    wide high, start end, start stop, open close, primary secondary, primary replica, internal external
""")
NEGATIVE_PREFIXES = ("un", "non", "in", "im", "dis", "de", "a")
# Pairs of function words that give the next word opposite roles, as in "from X" and "to X".
OPPOSED_MARKERS = frozenset(
    frozenset(group)
    for group in _groups("""
        from to, from into, by to, by for, by from, by on, and or, because so, if because, von zu, de para
    """)
)

CUES = {
    word: cue
    for cue, words in {
        "change": """now nowadays anymore instead moved switched migrated replaced replacing replaces renamed
            changed upgraded downgraded bumped raised lowered increased decreased reduced dropped removed
            deleted retired decommissioned discontinued abandoned reverted reversed reversing superseded
            supersedes stopped gone lifted obsolete outdated disregard formerly previously rewrote rewritten
            became deprecated ahora jetzt désormais maintenant agora теперь""",
        "fix": "fixed resolved solved closed works passes again properly correctly",
        "addition": "also too additionally another besides plus también auch aussi também также 还",
        "only": "only solely exclusively sole solo nur seulement только 只 仅",
        "must": "must should always mandatory require requires required need needs",
        "may": "may might can could sometimes optionally",
        "past": "was were",
        "present": "is are",
        "doubt": """whether maybe perhaps possibly probably unclear unsure wrong false untrue myth
            rarely seldom hardly some except unless""",
        "every": "every each all any before",
    }.items()
    for word in words.split()
}
BOUNDS = _words("under over below above")
# The words in `CUES` that do not also count as content words.
BARE_CUES = _words("now nowadays anymore instead also too additionally besides ahora jetzt désormais agora")
# Verbs whose objects add up: "supports X" is not replaced by "supports Y".
MANY_VALUED = _words("""
    support accept allow include contain expose offer provide emit consume subscribe handle depend ask export
    import open block ignore skip strip check cover integrate compatible index add
""")
# Verbs and nouns that take one value at a time, so that another value replaces it.
SINGLE_VALUED = _words("""
    store live host run build write deploy pin set name call base back power manage serve render format encode
    compress hash sign own lead maintain point default listen generate bundle route process track issue
    version level size mode port path region cost depth count limit timeout factor priority quality zoom
""")
# Verbs that can open an instruction with a count, as in "retry 3 times".
COUNTING_VERBS = _words(
    "retry wait allow run start spawn reserve target send indent sleep poll store show try"
)
# Nouns after which a number is an identifier and not a value, as in "ticket 12".
LABELS = _words("""
    issue ticket pr bug adr rfc story task step phase stage shard partition worker node host machine server
    migration rule item note fact entry case number no code error incident sprint chapter section table
    figure row batch job build service module team tenant customer user option tier release status
    event decision thread statement component feature
""")

# Statements that name different members of one family, such as staging and production, are distinct.
SCOPES = {
    "environment": _spellings("""
        production production producción produktion produção, staging staging preprod, qa qa uat,
        development development local locally localhost laptop desarrollo entwicklung, ci ci,
        preview preview, sandbox sandbox, demo demo, canary canary
    """),
    "platform": _spellings("""
        ios ios iphone ipad, android android, windows windows, macos macos mac osx, linux linux, web web,
        desktop desktop
    """),
    "browser": _spellings("safari safari, firefox firefox, chrome chrome chromium"),
    "side": _spellings("frontend frontend, backend backend"),
}

_SMALL_NUMBERS = _groups("""
    zero, one single once, two twice, three, four, five, six, seven, eight, nine, ten, eleven, twelve,
    thirteen, fourteen, fifteen, sixteen, seventeen, eighteen, nineteen
""")
_TENS = _groups("twenty, thirty, forty, fifty, sixty, seventy, eighty, ninety")
NUMBERS = {
    word: value
    for value, words in (*enumerate(_SMALL_NUMBERS), *zip(range(20, 100, 10), _TENS, strict=True))
    for word in words
}
# Each unit's dimension and size.
UNITS = {
    word: (dimension, size)
    for dimension, size, words in (
        ("s", 0.001, "ms millisecond milliseconds"),
        ("s", 1, "s sec secs second seconds"),
        ("s", 60, "min mins minute minutes"),
        ("s", 3600, "h hr hrs hour hours"),
        ("s", 86400, "d day days"),
        ("s", 604800, "wk wks week weeks"),
        ("s", 2592000, "month months"),
        ("s", 31536000, "yr yrs year years"),
        ("b", 1e3, "kb kilobyte kilobytes"),
        ("b", 1e6, "mb megabyte megabytes"),
        ("b", 1e9, "gb gigabyte gigabytes"),
        ("b", 1e12, "tb terabyte terabytes"),
        ("%", 1, "% percent"),
        ("px", 1, "px pixel pixels"),
        ("", 1000, "k thousand"),
        ("", 1e6, "million"),
    )
    for word in words.split()
}
SPANS_OF_TIME = _words("minute hour day week month year")
PERIODS = _words("hourly daily nightly weekly fortnightly monthly quarterly yearly annually")
WEEKDAYS = _words("monday tuesday wednesday thursday friday saturday sunday")
