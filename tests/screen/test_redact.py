import pytest

from transcript import Frame
from transcript.screen.clean import Cleaner

BODY = "Zq8x" * 9
KEY_ROW = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"


NAMED_SECRETS = [
    *("API key: §", "AWS Secret Access Key [None]: §", "API_KEY_PROD=§", "APP_KEY=base64:§"),
    *("PASS=§", "Uid=sa;Pwd=§;", '"auth": "§"', "client-key-data: §", "**Password:** §"),
    *('password: Optional[str] = "§"', 'const apiKey: string = "§";', 'curl -u "bob:§" x'),
    *("WITH PASSWORD '§';", "login me password §", "ENV DB_PASSWORD §", "<password>§</password>"),
    *("curl https://x.example/v1?key=§", "mysqldump -h db -u root -p§ app", "redis-cli  -a §"),
    *("docker login -u bob -p § r.example", "mongosh --host db -u bob -p '§'"),
]


def lines(text):
    return list(Cleaner().screen(Frame(text)).lines)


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
        *((form.replace("§", "hunter2"), "hunter2") for form in NAMED_SECRETS),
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
    ],
)
def test_ordinary_text_is_not(text):
    assert lines(text) == [text]


def test_a_key_header_quoted_in_code_does_not_hide_the_dialog_below_it():
    assert lines('HEAD = "-----BEGIN PRIVATE KEY-----"\nApply it? [y/N]')[-1] == "Apply it? [y/N]"
