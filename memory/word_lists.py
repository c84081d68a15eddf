"""The word lists by which markdown is cut into statements, grouped by the question that they answer.

Curated files (`CURATED_`), `import` (`IMPORT_`) and `check --file` (`CHECK_`) each have their own reader and
lists, because their mistakes differ in cost: a curated line mistaken for a placeholder is ignored silently,
`import` lists every line that it skips, and `check --file` stores nothing. `import` also uses the lists
without a prefix. Changing a list can change where a statement ends, and so its stored id.

The patterns are strings, so that a hook compiles only those that it uses.
"""

# Is this a placeholder? "No facts yet" is one, but "No rate limiting yet" is a statement.
_OWN_CONTENT = (
    r"(?:(?:open|known|active|standing|recorded|technical|org|project) ){0,2}"
    r"(?:entry|entries|items?|facts?|decisions?|rules?|threads?|debts?|events?|notes?|candidates?)"
)
CURATED_NONE_YET = (
    r"(?i)"
    rf"\W*_*(?:(?:none|nothing|no {_OWN_CONTENT})(?: (?:here|recorded|logged|added))? yet|none|empty)[\W_]*"
)
CURATED_PLACEHOLDER = (
    r"(?i)(?:[^:：]{1,60}[:：])?[\W_]*?(?:<[\w ,/'-]+ [\w ,/'.-]+>|<name>|YYYY-MM-DD|TBD|TODO|\.\.\.)[\W_]*"
    r"|(?:\*\*[^:：]{1,60}[:：]\*\* ?)?\[[^\[\]\d]+\]|(?:n/a)?[\W_]*"
)
IMPORT_PLACEHOLDER = (
    r"(?i)(?:[^:：]{1,60}[:：])?\W*(?:TBD|TODO|to be (?:determined|defined|added|filled(?: in)?|documented)"
    r"|待定|待补充)\W*"
    r"|\W*(?:(?:none|nothing|no \w+(?= \w+ed))(?: recorded| logged| documented| added)? (?:yet|so far)"
    r"|none(?: currently| at this time)?|n/a|coming soon|暂无|无|なし|未定)\W*"
    r"|[(_*]+(?:add|describe|list|document|insert) .{1,60} here\W*"
)

# Does this sentence only describe the file?
CURATED_ABOUT_THE_FILE = (
    r"This (?:file|document) (?:records|tracks|documents|provides)(?:(?!never|always|must)[^.:;`\d])*\."
    r"|本文[档件]记录[^。：；`\d]*。"
)
IMPORT_ABOUT_THE_FILE = (
    r"(?i)\W*(?:this (?:file|document|log|page|guide|rule) (?:is (?:used|intended|meant) to |will )?"
    r"(?:provide|record|track|document|contain|describe|outline|list|capture|serve|define|explain"
    r"|summari[sz]e|give)s?\b|(?:guidance|instructions) for \w+(?: \w+){0,3}(?: \S+)? when working"
    r"|(?:本|此|该|这个)(?:文档|文件)(?:用于|旨在)?(?:记录|提供|描述|跟踪|包含|概述|为)|この(?:ファイル|ドキュメント)は"
    r"|이 (?:파일|문서)[은는]|(?:este (?:archivo|arquivo|documento)|ce (?:fichier|document)|diese datei"
    r"|dieses dokument|questo (?:file|documento)|этот (?:файл|документ))\b)"
)

# Where does a sentence end? `import` uses its own pattern only to remove a file's opening remarks.
SENTENCE_END = r"(?<=[.!?])(?<!\b[a-z]\.[a-z]\.)\s+(?=[^a-z\s])|(?<=[。！？])\s*"
IMPORT_REMARK_END = r"(?<=[.!])[ ](?=\W*[^\Wa-z])|(?<=。)"

# Which kind of entry does a heading or a file name announce?
CURATED_KINDS = {
    "rule": r"(?i)\b(rules?|conventions?|guidelines?|polic(y|ies))\b",
    "decision": r"(?i)\b(decisions?|adrs?)\b|决策",
    "thread": r"(?i)\b(open questions|next steps|todos?|in progress)\b",
    "debt": r"(?i)\b(debt|known issues)\b",
}
IMPORT_KINDS = {
    "fact": r"\b(?:fixed|resolved|solved) (?:bugs?|issues?)|bugs? (?:fixed|fixes)|已解决|已修复",
    "debt": r"known (?:issues?|bugs?|problems?|limitations?)|\bdebt\b|^bugs$|已知问题|技术债",
    "thread": r"\bto-?dos?\b|next steps|open (?:questions?|issues?|threads?)|\bbacklog\b|in progress"
    r"|left to|what's left|current (?:tasks?|(?:work )?focus)|follow-?ups?|待办|下一步|次のステップ",
    "event": r"recent changes|^completed|^done$|已完成",
    "decision": r"decisions?\b|\badrs?\b|决策|決定",
    "rule": r"\b(?:rules?|conventions?|guidelines?|standards|cod(?:e|ing) style|^style|preferences|feedback"
    r"|don'?ts?|never|always|regeln|règles|reglas|regras|правила)\b|规则|规范|ルール|規約|규칙",
}

# Is this the label of a field in a decision record?
CURATED_FIELD = (
    r"(?i)"
    r"\W*_*(?:status|date|context|decision|decided|why|rationale|reason|reasoning|source|consequences?|impact"
    r"|alternatives?|options?|trade-?offs?|owner|promoted|enforcement|implementation"
    r"|背景|推理|理由|决策|決定|影响|状态)"
)
IMPORT_FIELDS = {
    "decision": "decision|decision outcome|decided|chosen option|choice|决策|决定|決定(?:事項|内容)?|결정"
    "|entscheidung|décision|decisión|decisão|decisione|решение",
    "why": "why|rationale|reasons?|reasoning|justification|motivation|推理|理由|原因|이유"
    "|begründung|обоснование",
    "context": "context|context and problem statement|background|problem|decision drivers|背景|问题"
    "|コンテキスト|배경|kontext|contexte|contexto|contesto|контекст",
    "options": "(?:considered )?(?:alternatives?|options?)(?: considered)?|pros and cons of the options"
    "|(?:考虑的)?选项|备选方案",
    "aside": "(?:positive |negative )?consequences?|implications?|impact|trade-?offs?"
    "|implementation(?: details)?|how to apply|影响|影響|后果|結果|결과|konsequenzen|conséquences"
    "|consecuencias|consequências|последствия",
    "status": "status|状态|状態|ステータス|상태|statut|estado|stato|статус",
    "date": "date|日期|日付|날짜|datum|fecha|дата",
    "credits": "deciders|decision.makers|authors?|owner|consulted|informed|stakeholders|references|links"
    "|related|see also|相关方|参考",
}

# Does this block continue the statement before it?
CURATED_FOLLOW_UP = r"(?i)\*\*(?:why|how to apply)(?::\*\*|\*\*:)|etc\.?$"
IMPORT_FOLLOW_UP = (
    r"(?i:solution|fix|workaround|(?:root )?cause|prevention|解决(?:方案)?)[:：]"
    r"|(?:etc\W*$|(?:This|These|That|Those)\b"
    r"(?! (?:project|repo|codebase|app|library|package|service|is an?\b))"
    r"|(?:They|Otherwise|However|Instead|Then|Exception|For example|Examples?|E\.g)\b|It\b(?! is))"
)

# Does this paragraph refer to the list below or above it?
MAY_GOVERN = (
    r"(?i)\b(?:never|not|no|none|avoid|forbidden|prohibited|following|below|these|unless|only)\b|n['’]t\b"
    r"|以下|下列|下記|禁止|不要|다음|금지"
)
CURATED_POINTS_DOWN = (
    r"(?i)\b(?:following|as follows|below|these|this list|listed|folgend\w*|suivant\w*|ci-dessous|siguientes?"
    r"|seguintes?|seguent[ei]|volgende|aşağıdaki\w*|следующ\w+|ниже)\b|以下|下列|下記|如下|次の|다음|아래"
)
CURATED_MAY_POINT_DOWN = r"(?i)\b(?:this|those|them|here|next|things|items|each|any|everything)\b"
IMPORT_POINTS_DOWN = r"(?i)\b(?:following|below)\b|以下|下記|下列"
IMPORT_POINTS_UP = r"(?i)\b(?:above|these|those|them)\b|上記|以上|上述|これら"

# Do these words forbid what is listed under them?
FORBIDS = (
    r"(?i)\b(?:never|not|no longer|avoid\w*|forbid\w*|prohibit\w*|ban|bans|banned|disallowed|anti-?patterns?"
    r"|rejected|deprecated|obsolete|outdated|unsupported|mistakes|wrong|bad|non-goals|out of scope|donts"
    r"|nie|niemals|nicht|verboten|vermeiden|jamais|interdit\w*|[ée]viter|nunca|prohibido|proibido|evitar"
    r"|никогда|нельзя|запрещ\w+)\b|n['’]ts?\b|禁止|不要|避免|严禁|してはいけない|금지|[❌🚫⛔]"
)
IMPORT_BAN_SIGNS = "❌🚫⛔✗✘✖❎🛑👎🙅×"
IMPORT_NEGATION = rf"(?i)\b(?:no|não|pas|не)\b|不得|ない|[{IMPORT_BAN_SIGNS}]"

# Do these words introduce a procedure?
PROCEDURE = r"(?i)^\W*to \w|\b(?:steps?|how to|procedure|process|in (?:this )?order|runbook|recipe)\b"
IMPORT_PROCEDURE = (
    r"(?i)flow|set ?up|install|releas|deploy|order|sequence|start"
    r"|^to |adding|creating|schritt|ablauf|étape|pasos|passos|fluxo|flujo|шаг|порядок"
    r"|步骤|流程|手順|順に|順で|フロー|절차|순서"
)

# Does a code fence in this language contain commands?
IMPORT_SHELLS = ("bash", "sh", "shell", "zsh", "console", "fish", "powershell")
CHECK_PLAIN_FENCES = ("", "text", "txt", "plaintext", "sh", "bash", "zsh", "shell", "console")
