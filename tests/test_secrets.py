"""Secrets are masked whole; hashes, names, placeholders and prose are left alone.

Every credential here is made at run time from a seed, so that no scanner takes this file for a leak.
"""

import random
import string
import subprocess
import sys

import pytest
import yaml
from dreamfold.memory.secrets import MASK, Secret, find_secret, mask
from hypothesis import given, settings
from hypothesis import strategies as st

BASE62 = string.ascii_letters + string.digits
ALPHABETS = {
    "a": BASE62,
    "u": BASE62 + "-_",
    "b": BASE62 + "+/",
    "h": "0123456789abcdef",
    "U": string.ascii_uppercase + "234567",
    "n": string.digits,
}
COMMIT = "9f2c1e7a4b5d6c8e9f0a1b2c3d4e5f6a7b8c9d0e"


class Random:
    """Formats as random characters: `{:a36}` is 36 letters and digits."""

    def __init__(self, seed):
        self.source = random.Random(seed)

    def __format__(self, spec):
        return "".join(self.source.choices(ALPHABETS[spec[0]], k=int(spec[1:])))


def make(shape, seed=0):
    return shape.format(*[Random(seed)] * 9)


TOKENS = [
    "AKIA{:U16}",
    "ASIA{:U16}",
    "AKC{:a70}",
    "M{:u23}.{:u6}.{:u37}a",
    "eyJ{:u33}.eyJ{:u90}.{:u43}",
    "{:h32}-us14",
    "npm_{:a36}",
    "SG.{:u22}.{:u43}",
    "https://hooks.slack.com/services/T{:U8}/B{:U10}/{:a24}",
    "sq0csp-{:u43}",
    "SK{:h32}",
    "ghp_{:a36}",
    "github_pat_{:a22}_{:a59}",
    "glpat-{:u20}",
    "sk-ant-api03-{:u95}",
    "sk-proj-{:u156}",
    "sk-{:a48}",
    "sk-or-v1-{:h64}",
    "AIza{:u35}",
    "ya29.{:u120}",
    "xoxb-{:n12}-{:n13}-{:a24}",
    "xapp-1-A{:U10}-{:n13}-{:h64}",
    "sk_live_{:a99}",
    "whsec_{:a32}",
    "hf_{:a34}",
    "pypi-AgEIcHlwaS5vcmc{:u150}",
    "gsk_{:a52}",
    "dop_v1_{:h64}",
    "lin_api_{:a40}",
    "hvs.{:u90}",
    "tskey-auth-{:a12}CNTRL-{:a32}",
    "{:n10}:AA{:u33}",
]


@pytest.mark.parametrize("shape", TOKENS)
def test_vendor_token_is_masked_whole_wherever_it_stands(shape):
    for seed in range(100):
        token = make(shape, seed)
        for frame in ("{}", "Deploys use {}.", "(`{}`)", "X={} make", "钥匙是{}。", "_{}, then"):
            assert mask(frame.format(token)) == frame.format(MASK), token


@pytest.mark.parametrize(
    ("frame", "shape"),
    [
        ("postgres://app:{}@db/app", "s3cr3tPassw0rd"),
        ("redis://:{}@cache:6379/0, mail ops@example.com", "letmein"),
        ("amqp://app:{}@mq/", "p@ss/w0rd#1"),
        ("mongodb+srv://app:{}@cluster0.example.net", "a%40b12"),
        ("https://{}@example.com/me/repo.git", "{:h40}"),
        ("https://example.com/maps?zoom=3&key={}&x=1", "{:a30}"),
        ("https://discord.com/api/webhooks/{}", "{:n18}/{:u68}"),
        ("password={}", "swordfish"),
        ("Server=db;Pwd={};Database=shop", "Tr0ub4dor"),
        ("export PGPASSWORD='{}'", "correct horse battery"),
        ("DB_PASS={} make run", "letmein"),
        ('{{"password": "{}"}}', "swordfish"),
        ("db_password: {}", "hunter2"),
        ("- **Password:** `{}` <!-- id:7f3k2q9x -->", "hunter2"),
        ("The admin password is {}.", "Summer2026!"),
        ("The password for the staging database is {}, ask first", "xK9#mP2q"),
        ("The password is '{}'", "swordfish"),
        ("Log in as admin with password {} on staging", "Adm1n-pass9"),
        ("数据库密码是{}，不要提交", "hunter2024"),
        ("psql --password {}", "hunter22"),
        ("mysql -u root -p{} shop", "hunter"),
        ("curl -u admin:{} https://example.com", "hunter"),
        ("Authorization: Bearer {}", "{:a32}"),
        ("Authorization: Basic {}", "YWRtaW46c3dvcmRmaXNo"),
        ("X-Api-Key: {}", "{:h32}"),
        ("The Datadog API key is {}.", "{:h32}"),
        ("HEROKU_API_KEY={}", "{:h8}-{:h4}-{:h4}-{:h4}-{:h12}"),
        ("aws_secret_access_key = {}", "k{:b39}"),
        ("AWS_SECRET_ACCESS_KEY={}", "/{:a10}/{:b28}"),
        ("AccountName=shop;AccountKey={};EndpointSuffix=net", "k{:b85}=="),
        ("clientSecret: '{}'", "{:a32}"),
        ("JWT_SECRET={}", "supersecretvalue"),
        ("Use token {} for the sandbox", "{:a24}"),
        ("DB_PASSWORD={}", "aK9(x2Lq!z"),
        ("DB_PASSWORD={}", "[x7#Lq2z"),
        ("DB_PASSWORD_PROD={}", "letmein"),
        ("DB_PW={}", "letmein"),
        ("user: ada, pw: {}", "hunter22"),
        ("STRIPE_KEY={}", "{:a24}"),
        ("MAILGUN_KEY={}", "{:h32}"),
        ("mapsKey: '{}'", "{:a30}"),
        ("sshpass -p {} ssh -p 2222 ada@mini", "letmein"),
        ("sshpass -p '{}' scp a b:", "let me in"),
        ("docker login -u ada -p {} ghcr.io", "letmein"),
        ("docker login -u ada \\\n  -p {} ghcr.io", "letmein"),
        ("echo {} | docker login -u ada --password-stdin", "letmein"),
        ("Run `redis-cli -h cache -a {} ping`.", "letmein"),
        ("mongosh -u ada -p {}", "letmein"),
        ("sqlcmd -U sa -P '{}'", "letmein"),
        ("ldapsearch -D cn=admin -w {} -b dc=x", "letmein"),
        ("smbclient //nas/share -U ada%{}", "letmein"),
        ("htpasswd -b .htpasswd ada {}", "letmein"),
        ("openssl pkcs12 -passin pass:{} -in a.p12", "letmein"),
        ("keytool -list -storepass {}", "letmein"),
        ("machine example.com login ada password {}", "letmein"),
        ("CREATE USER app IDENTIFIED BY '{}';", "letmein"),
        ("alter role app with password '{}';", "letmein"),
        ("<password>{}</password>", "letmein"),
        ("<apiKey>{}</apiKey>", "{:a24}"),
        ('<add key="DbPassword" value="{}"/>', "letmein"),
        ("- name: DB_PASSWORD\n  value: {}", "letmein"),
        ("app:{}@tcp(db:3306)/shop", "let@mein"),
        ("sqlplus scott/{}@orcl", "tiger"),
        ("client-key-data: {}", "LS0t{:b400}=="),
        ('{{"auth": "{}"}}', "{:a30}=="),
        ("Cookie: theme=dark; sessionid={}", "{:a32}"),
        ("Das Passwort lautet {}", "Sommer2026!"),
        ("The staging password is\n{} for now", "Summer2026!"),
        ("- The staging\n  password\n  is {}", "Summer2026!"),
        ("> The password is\r\n> {}", "Summer2026!"),
        ("- Password:\n  - {}", "Summer2026!"),
        ("The password is:\n\n```text\n{}\n```", "Summer2026!"),
        ("The staging password:\n\n- {}", "Summer2026!"),
        ("## Passwords\n\n- Ask Ada first\n- grafana: {}", "Xk9{:a12}"),
        ("- Use this API key: <!-- id:7f3k2q9x -->\n\n  ```\n  {}\n  ```", "{:h32}"),
        ("# Facts\n- The Grafana password. Why: Ada set it to {}", "Xk9{:a12}"),
        ("| user | admin password |\n|---|---|\n| ada | ask |\n| bob | {} |", "hunter2"),
        ("| setting | value |\n|---|---|\n| token | {} |", "{:h32}"),
        ("The pass\u200bword  is {}", "Summer2026!"),
    ],
)
def test_value_is_masked_by_what_stands_around_it(frame, shape):
    text = frame.format(make(shape))
    assert mask(text) == frame.format(MASK)
    assert find_secret(text) is not None
    assert find_secret(mask(text)) is None


@pytest.mark.parametrize("label", ["", "RSA ", "OPENSSH ", "EC ", "ENCRYPTED "])
@pytest.mark.parametrize("gap", ["\n", "\r\n", " ", "\\n", "\n  ", "\n> "])
def test_private_key_is_masked_as_a_whole_block(label, gap):
    lines = [f"-----BEGIN {label}PRIVATE KEY-----", make("{:b64}"), make("{:b64}", 1), "Zm9v=="]
    assert mask(f"Key: {gap.join(lines)}-----END {label}PRIVATE KEY----- ok") == f"Key: {MASK} ok"
    assert mask(f"Cut short: {gap.join(lines)}\n\nMore prose.") == f"Cut short: {MASK}\n\nMore prose."


def test_encrypted_key_is_masked_past_its_headers():
    lines = ["Proc-Type: 4,ENCRYPTED", make("DEK-Info: AES-128-CBC,{:h32}"), "", make("{:b64}"), "abcd"]
    edge = "-----{} RSA PRIVATE KEY-----"
    assert mask("\n".join([edge.format("BEGIN"), *lines, edge.format("END")])) == MASK


ORDINARY = [
    f"Fixed in commit {COMMIT} and 9f2c1e7",
    f"The token refresh bug came with {COMMIT}",
    f"Rotated the secret in {COMMIT}",
    f"cache key: {COMMIT}",
    f"https://github.com/acme/shop/commit/{COMMIT}",
    make("image@sha256:{:h64}"),
    "Tenant 123e4567-e89b-12d3-a456-426614174000 has idempotency_key=123e4567-e89b-12d3-a456-426614174000",
    "- Rotate the password <!-- id:7f3k2q9x -->",
    "- Never log a token: <!-- id:7f3k2q9x -->",
    "See src/main/java/com/acme/auth/PasswordResetTokenService.java",
    "org-memory/events/20260504-093015-postgres-over-dynamodb.md at 2026-11-02T09:30:00.000000Z",
    "private_key: ~/.ssh/id_ed25519 and password_file=/run/secrets/db1",
    "password: /run/secrets/db_password2",
    "Set GITHUB_TOKEN, AWS_SECRET_ACCESS_KEY and OAUTH2_CLIENT_SECRET in CI",
    "password=$DB_PASSWORD token=${TOKEN} secret={{ vault_secret }} api_key=%API_KEY%",
    "token: ${{ secrets.GITHUB_TOKEN }}",
    "postgres://app:<password>@db/app, postgres://user:password@host, postgres://app:$PGPASS@db",
    "http://localhost:8080/@scope/package and ssh://git@example.com:22/repo.git",
    "Authorization: Bearer $TOKEN, or Bearer <token>, or Bearer YOUR_API_KEY",
    "Use Bearer authentication with a bearer token-exchange flow",
    'password = os.environ["DB_PASSWORD"]; token = get_token(); connect(password=settings.db_password)',
    "connect(user=user, password=password)",
    "password: string; token: Optional[str]; password=None",
    "OPENAI_API_KEY=sk-xxxxxxxxxxxxxxxxxxxxxxxx or api_key=your-api-key-here or password=********",
    "The password is rotated monthly, and the token is refreshed every 15 minutes",
    "The password is bcrypt-hashed; the old password was SHA-256; the new password is argon2id",
    "Password: stored in 1Password. Token: expires after 3600s. Secret: db-credentials-v2",
    "The password is 12+ characters and the token is base64-encoded",
    "The password for staging is in the vault at op://infra/db/password",
    "max_tokens=4096, token=5000, tokenizer=cl100k_base, token: text-embedding-3-small",
    "All 42 tests pass: 2026-11-02. The second pass is O(n2). first_pass=true bypass=cache2",
    "We use scikit-learn and task-runner-for-background-jobs, not sk-learn-compatible-wrappers",
    "Keys start with -----BEGIN RSA PRIVATE KEY----- and must never be committed",
    "Run docker with -u 1000:1000 and mysql with -p to be prompted",
    "The secret is prod/payments/stripe-key-2 in Secrets Manager",
    "Reset password JIRA-482",
    'todo add "Fix the login page" -p high',
    'if line.startswith("API_KEY=") and found:\n    return line.removeprefix("API_KEY=")',
    'APP_SECRET="v1-$(openssl rand -hex 16)"',
    "Rotate the password: OPS-17",
    "The password is PBKDF2-SHA256 hashed, and the old password was AES-256-GCM-encrypted",
    "Install curl first, then docker run -u 1000:1000 app",
    "docker run -u app:app img curl -s localhost; docker run mongo -p 27017:27017",
    "docker login, then ssh -p 2222 mini; sshpass -e ssh -p 22 mini; zip -r a.zip src",
    "redis-cli -a $REDIS_PASSWORD; IDENTIFIED BY '<password>'; <password>${env.PW}</password>",
    "SORT_KEY=created_at CACHE_KEY=v2-deps-linux LOCALE_KEY=en_US2 PWD=/work/shop OLDPWD=/tmp",
    "DB_PASSWORD=\nDB_PORT=5432\nAPI_TOKEN=\nLOG_FORMAT=json-lines2000",
    "- Rotate the password\n- Python3.12 is required\n\nForgot password\n\nOAuth2 comes later",
    "password:\n  minLength: 12\ntoken:\n  ttl: 3600",
    f"## Tokens\n\n- Refreshed since {COMMIT}\n- `getUserById2`\n- Python3.12\n- OPS-1234",
    "| secret | owner |\n|---|---|\n| `STRIPE_KEY` | Team42 |\n| prod/db-2 | ada |",
    "| setting | default |\n|---|---|\n| `judge_tokens` | 150000 |",
    "## Tokens\n\n- `useAuth0Token`\n- `src/k8s/V2Api/`\n- See `S3V2Io.ts:12` and `getV2AccessToken`",
    "## Passwords\n### Staging\n- Ask Ada\n## Builds\n### Staging\n- Bq7wN3xKp9Zs",
    "密码必须每月更换，令牌保存在保险库中",
]


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_text_is_left_alone(text):
    assert mask(text) == text
    assert find_secret(text) is None


def test_ordinary_text_does_not_load_the_library():
    script = (
        "import sys; from dreamfold.memory.secrets import mask\n"
        "print([line for line in sys.stdin if mask(line) and 'detect_secrets' in sys.modules][:1])"
    )
    lines = "\n".join(ORDINARY).encode()
    assert subprocess.run([sys.executable, "-c", script], input=lines, capture_output=True).stdout == b"[]\n"


def test_password_is_masked_and_the_commit_beside_it_is_kept():
    text = f"postgres://app:s3cr3tPassw0rd@db/app since {COMMIT}"
    assert mask(text) == f"postgres://app:{MASK}@db/app since {COMMIT}"


def test_first_secret_is_named_by_line_and_kind_alone():
    text = make("# Facts\r\n\r\n- CI uses ghp_{:a36}\r\n- password=hunter2\r\n")
    assert find_secret(text) == Secret(3, "GitHub token")


def test_mask_is_plain_text_in_yaml():
    assert yaml.safe_load(mask(make("title: ghp_{:a36}"))) == {"title": MASK}


FRAGMENTS = [
    *("password", "token", " is ", "=", ": ", "://", "@", ":", " ", "\n", "'", '"', "/", ".", "Bearer "),
    *("hunter2", MASK, "curl -u ", "-----BEGIN PRIVATE KEY-----", make("{:a24}"), make("AKIA{:U16}")),
]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=16).map("".join))
def test_masked_text_holds_no_secret_and_masks_to_itself(text):
    masked = mask(text)
    assert find_secret(masked) is None
    assert mask(masked) == masked
    assert (masked == text) == (find_secret(text) is None)
