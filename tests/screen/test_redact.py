import random
import string
from importlib.resources import files
from pathlib import Path

import pytest

from tests.screen.secret_forms import FORMS
from transcript import Frame
from transcript.lab.recordings import Recordings
from transcript.screen.clean import Cleaner, one_line

BODY = "Zq8x" * 9
KEY_ROW = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"


BASE62, HEX = string.ascii_letters + string.digits, "0123456789abcdef"


def made_up(alphabet, length, seed=0):
    return "".join(random.Random(seed).choices(alphabet, k=length))


def lines(text, cleaner=None):
    return list((cleaner or Cleaner()).screen(Frame(text)).lines)


def leaks(secret, shown, length=8):
    """The pieces of a secret that are on show."""
    pieces = (secret[start : start + length] for start in range(len(secret) - length + 1))
    return [piece for piece in pieces if piece in "\n".join(shown)]


def wrapped(line, width):
    return [line[start : start + width] for start in range(0, len(line), width)]


@pytest.mark.parametrize("form", FORMS)
def test_what_surrounds_a_secret_gives_it_away(form):
    """None of these values would be redacted alone."""
    for value in ("hunter2", "Tr0ub4dor!x", made_up(HEX, 32)):
        assert lines(f"$ cat\n{value}") == ["$ cat", value]
        text = f"$ cat\n{form.replace('§', value)}\n$"
        shown = lines(text)
        assert not leaks(value, [*shown, one_line(text, 500)], length=5)
        assert (shown[0], shown[-1]) == ("$ cat", "$")


def table(name):
    rows = (Path(__file__).parents[1] / "data" / name).read_text(encoding="utf-8").splitlines()
    return [row.replace("⏎", "\n") for row in rows if not row.startswith("# ")]


def missed(password):
    texts = (form.replace("§", password) for form in table("secrets.txt"))
    return [text for text in texts if leaks(password, lines(f"$ cat\n{text}\n$"), length=6)]


@pytest.mark.parametrize(
    ("password", "most"),
    [
        *(("Tr0ub4dor-x9", 0), ("Summer2024!", 0), ("blue-Falcon-42", 0)),
        *(("blue-falcon-42", 7), ("swordfish", 13)),  # in a sentence, these can pass for words
    ],
)
def test_a_password_that_a_person_chose_is_redacted(password, most):
    assert lines(f"$ cat\n{password}") == ["$ cat", password]
    assert len(missed(password)) <= most, missed(password)


def test_harmless_text_is_kept_at_the_top_of_a_capture_and_below_it():
    def is_spoilt(text):
        return "[redacted]" in str([lines(text), lines(f"$ cat\n{text}")])

    assert list(filter(is_spoilt, table("harmless.txt"))) == [
        "gcloud secrets versions access latest --secret=db-main",
        "The secret is base64-encoded in the manifest",
        "self.token = token",
        "cache key: Linux-node-18-x64",
    ]


def test_each_usage_of_a_tool_loses_its_password():
    usages = (files("transcript.screen.redact") / "tools.txt").read_text().splitlines()
    for usage in (line for line in usages if line and not line.startswith("#")):
        *words, last = usage.replace("...", "-v x").replace("*", "").split()
        for prefix in last.removesuffix("SECRET").split("|"):
            for tool in words[0].split("|"):
                command = " ".join([tool, *(word.split("|")[-1] for word in words[1:]), prefix])
                assert one_line(f"{command}swordfish", 200).endswith(f" {prefix}[redacted]")


def test_a_listed_argument_stays_redacted_when_its_flag_has_scrolled_away():
    cleaner = Cleaner()
    assert lines("- --password\n- swordfish\n- --debug", cleaner)[1:] == [
        "- [redacted]",
        "- --debug",
    ]
    assert lines("- swordfish\n- --debug", cleaner) == ["- [redacted]", "- --debug"]


def test_the_ends_of_a_very_long_line_are_redacted_and_it_is_kept_as_drawn():
    line = f"token=swordfish {'key:' * 50_000} password='{'ab ' * 1300}' ok?"
    screen = Cleaner().screen(Frame(line))
    assert screen.lines[0].startswith("token=[redacted] key:")
    assert screen.lines[0].endswith("password=[redacted] ok?")
    assert screen.drawn == (line,)


@pytest.mark.parametrize(("length", "least"), [(20, 970), (32, 990), (64, 999)])
def test_most_random_keys_need_no_name(length, least):
    keys = (made_up(BASE62, length, seed) for seed in range(1000))
    assert sum(one_line(f"got {key}", 99) == "got [redacted]" for key in keys) >= least


LONG_SECRETS = [
    ("found in the environment: sk-ant-api03-§ (unused)", made_up(BASE62 + "-_", 95)),
    ("$ export SOME_SERVICE_TOKEN=§", made_up(HEX, 128)),
    ("$ psql postgres://application:§@db/app", made_up(HEX, 32)),
    ("curl x.example -H 'Authorization: Bearer §'", made_up(string.ascii_lowercase + "2345", 64)),
]


@pytest.mark.parametrize(("form", "secret"), LONG_SECRETS)
@pytest.mark.parametrize("box", ["{}", "│ \x1b[32m{}\x1b[0m │"])
def test_a_secret_wrapped_at_any_width_is_redacted_as_it_scrolls_away(form, secret, box):
    for width in range(24, 130):
        rows = [box.format(row.ljust(width)) for row in wrapped(form.replace("§", secret), width)]
        cleaner = Cleaner()
        for top in range(len(rows)):
            shown = lines("\n".join([*rows[top:], "Continue? [y/N]"]), cleaner)
            assert not leaks(secret, shown), (width, top)
            assert shown[-1] == "Continue? [y/N]"


@pytest.mark.parametrize(
    ("form", "secret"), [*LONG_SECRETS, ("a password: '§' for now", "correct horse battery")]
)
def test_a_line_seen_whole_stays_redacted_wherever_the_capture_tears_it(form, secret):
    line = form.replace("§", secret)
    for tear in range(len(line)):
        cleaner = Cleaner()
        for text in (line, line[tear:], line[tear:], line[tear + 9 :]):
            assert not leaks(secret, lines(f"{text}\nbuilding", cleaner), length=5), tear


@pytest.mark.parametrize("alphabet", [BASE62 + "-_", BASE62 + "+/", HEX])
@pytest.mark.parametrize("length", [16, 24, 70])
def test_a_pane_first_seen_torn_seldom_shows_the_tail(alphabet, length):
    tails = [made_up(alphabet, length, seed) for seed in range(200)]
    assert sum(tail in lines(f'{tail}" ok\nbuilding')[0] for tail in tails) <= (
        8 if length < 20 else 2
    )


def test_a_value_stays_redacted_when_its_name_has_scrolled_away():
    cleaner = Cleaner()
    lines("- name: DB_PASSWORD\n  value: swordfish\n$", cleaner)
    for _ in range(2):
        assert lines("  value: swordfish\n$", cleaner) == ["  value: [redacted]", "$"]


def test_a_frame_with_secrets_cleans_the_same_each_time():
    for form in FORMS:
        text, cleaner = form.replace("§", "hunter2"), Cleaner()
        assert lines(text, cleaner) == lines(text, cleaner)


def test_nothing_in_the_shipped_recordings_is_redacted():
    cleaner = Cleaner()
    texts = dict.fromkeys(tick.text for tick in Recordings())
    assert [line for text in texts for line in cleaner.lines(text) if "[redacted]" in line] == []


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        *(
            (f"found {s} here", s)
            for s in ("AKIA" + "ABCD2345" * 2, "eyJhbGciOiJI.eyJzdWIiOiIx.c2ln")
        ),
        *(
            (f"({start}{BODY})", BODY)
            for start in ("sk-ant-", "ghp_", "AIza", "xoxb-", "hf_", "sk_live_")
        ),
        ("postgres://app:hunter2@db/app", "hunter2"),
        ("redis://:p@ss/word@cache:6379", "ss/word"),
        ("export DB_PASSWORD=hunter2", "hunter2"),
        ("AWS_SECRET_ACCESS_KEY = wJalrXUtnFEMI/K7", "wJalr"),
        ('{"apiKey": "two words"}', "words"),
        ("password: 'correct horse'", "horse"),
        ('token: str = "hunter2"', "hunter2"),
        ("mysql --password hunter2 app", "hunter2"),
        ("curl -u admin:hunter2 x", "hunter2"),
        ("bob:$apr1$" + BODY.lower(), BODY.lower()),
        ("root:$6$salt$" + BODY.lower() + ":19000:0:99999:7:::", BODY.lower()),
        ('{"log": "it is\\nsk-' + BODY.lower() + '"}', BODY.lower()),
        ("passphrase: correct horse battery", "battery"),
        ("PASSWORD_ACCOUNT=swordfish", "swordfish"),
        ("password: 123456", "123456"),
        ("user_token=abc,password: swordfish", "swordfish"),
        ("secret_id=6a174c20-f6de-a53c-74d2-6018fcceff64", "6018fc"),
        ("Delete token: hunter2? [y/N]", "hunter2"),
        ("max_token=5,password=hunter2", "hunter2"),
        (f'K = ("-----BEGIN EC PRIVATE KEY-----\\n" +\n  "{KEY_ROW}\\n" +\n  "tail\\n" +', "tail"),
        (f"12 + {KEY_ROW}\n13 + tail\n14 + -----END PRIVATE KEY-----", "tail"),
        (f"https://{BODY}@git.example/a.git", BODY),
        ("Authorization: Basic aHVudGVyMg==", "aHVu"),
        (f"sk-\x1b[1m{BODY}", BODY),
        (f"sk-{BODY[:9]}\u200b{BODY[9:]}", BODY[9:]),
        (
            f"-----BEGIN RSA PRIVATE KEY-----\n{KEY_ROW}\ndGFpbA==\n-----END RSA PRIVATE KEY-----",
            "dGFpbA",
        ),
        (f"│ {KEY_ROW} │\n│ dGFpbA== │\n│ -----END PRIVATE KEY----- │", "dGFpbA"),
        (f"{KEY_ROW}\n{KEY_ROW}", KEY_ROW[:12]),
        (
            f'"pem": "-----BEGIN PRIVATE KEY-----\\n{KEY_ROW}\\n-----END PRIVATE KEY-----"',
            KEY_ROW[:12],
        ),
        (f"{'x ' * 990}sk-{BODY}{' y' * 4000}", BODY[:6]),
    ],
)
def test_secrets_are_redacted(text, secret):
    cleaned = "\n".join(lines(text))
    assert secret not in cleaned and "[redacted]" in cleaned


@pytest.mark.parametrize(
    "text",
    [
        "Password for deploy@staging:",
        "pod/api-7d9f8b6c5d-x2k9z 1/1 Running",
        "aws secretsmanager delete-secret --secret-id=dev",
        "Tokens: 3.0k sent, 81 received.",
        "Save token: [y/N]",
        "test_password_reset: FAILED",
        "service-auth: ERROR build failed",
        "failed to get secret: not found",
        "Rotate the secret: yes/no?",
        "--- FAIL: TestReconcileDeploymentReturnsErrorWhenReplicaSetIsMissingOwnerReference",
        "feature/sk-1234-fix-login-redirect-loop",
        "http://localhost:3000?email=a@b.example",
        "def login(password: str) -> None:",
        "if token == other:",
        "mysql -u root -p app && mkdir -pv out",
        "docker run --name mongo -p 27017:27017 mongo",
        "tests/test_token::test_it PASSED",
        "http://localhost:8081/user@example",
        "sha256:" + "0a1b2c3d" * 8,
        "PWD=/home/dev task-runner-configuration-file",
        "Cached content is too small. total_token_count=97, min_total_token_count=1024",
        '{"max_tokens": 512, "input_token": 20480, "token_limit": 128000}',
        "tests: pass=12 fail=0",
        "PASSWORD_MIN_LENGTH=1024 token_type=bearer TOKEN_FILE=/run/token",
        "Request req_011CUa8Zq8vK2mXw9Lp4Rt7Y failed",
        "ED25519 key fingerprint is SHA256:" + KEY_ROW[:43],
        "a1b2c3d Add the token parser\n4e5f6a7 Check the password twice",
        "x86_64-linux-gnu/libX11.so.6 TestHTTP2ServerUsesTLS13ByDefault",
        "2026-01-01T10:00:00Z sort key: created_at",
        "[sudo] password for dev:\nSorry, try again.",
        "Enter the password for the vault:\nroot@3f4a5b6c7d8e:/#",
        "- name: DB_PASSWORD\n  valueFrom:\n- name: PORT\n  value: http8080",
        "Model  Tokens  Cost\nflash  120000  $0.02",
        "getpass('Password: ', stream)",
        "from keys import public_key, private_key\nfrom text import upper, lower",
        "main.py:1234:error:syntax:",
    ],
)
def test_ordinary_text_is_not(text):
    assert lines(text) == text.split("\n")


def test_a_key_header_quoted_in_code_does_not_hide_the_dialog_below_it():
    assert lines('HEAD = "-----BEGIN PRIVATE KEY-----"\nApply it? [y/N]')[-1] == "Apply it? [y/N]"


@pytest.mark.parametrize(
    "below", ["$", "dev@web01:~$", "HOME=/home/dev01", "Continue? [y/N]", "ok"]
)
def test_the_row_after_a_secret_is_kept(below):
    assert lines(f"$ export SERVICE_TOKEN={BODY}\n{below}")[-1] == below
