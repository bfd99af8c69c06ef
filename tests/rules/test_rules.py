import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from transcript import Frame, Verdict
from transcript.rules.reader import read_marked
from transcript.screen.clean import Cleaner

SURE, GUESS = True, False
RULE = "─" * 40
BOX = f"{RULE}\n❯ \n{RULE}\n  ? for shortcuts"
MENU = "Do you want to proceed?\n❯ 1. Yes\n  2. Yes, and don't ask again\n  3. No"


def verdict(text, command=None, before=None):
    screens = [
        Cleaner().screen(Frame(each, command)) for each in (text, before) if each is not None
    ]
    return read_marked(*screens).fields()


@pytest.mark.parametrize(
    ("sure", "activity", "command", "text"),
    [
        (GUESS, "idle", "bash", ""),
        (GUESS, "idle", "bash", "me@host:~$ make\nwarning: unused\nme@host:~$"),
        (SURE, "idle", "zsh", "➜  app git:(main) ✗ git sta"),
        (SURE, "idle", "zsh", "me@mac app % "),
        (SURE, "idle", "fish", "me@host ~/app (main)>"),
        (GUESS, "idle", "bash", "[me@host app]$ rm -i x\nremove x? [y/n] y\n[me@host app]$"),
        (
            GUESS,
            "idle",
            "bash",
            "bash-5.2$ make\nerror: flaky, retrying\nBuild succeeded\nbash-5.2$",
        ),
        (GUESS, "idle", "bash", "[app] :: ls\nfile\n[app] ::"),
        (SURE, "idle", "zsh", "~/app on main\n❯"),
        (GUESS, "idle", "psql", "(3 rows)\napp=#"),
        (SURE, "idle", "vim", "Error: this is in a file\n~\n~"),
        (SURE, "idle", "git", "commit abc\n:"),
        (GUESS, "idle", "node", f"Shall I also update the docs?\n{BOX}"),
        (GUESS, "idle", "node", f"Options:\n1. Keep it\n2. Rewrite it\n{BOX}"),
        (GUESS, "idle", "node", f"It stopped at:\n{MENU}\nSo I approved it.\n{BOX}"),
        (GUESS, "idle", "node", f"I fixed the error in the parser.\n✻ Worked for 1m 4s\n{BOX}"),
        (
            GUESS,
            "idle",
            "node",
            f"Done.\n{RULE}\n> a message of\n  two lines\n{RULE}\nmy own status line",
        ),
        (GUESS, "idle", "zsh", " me@mac \ue0b0 ~/app \ue0b0 "),
        (GUESS, "idle", "bash", "~/app (main) $ "),
        (SURE, "idle", "mysql", "MariaDB [app]> "),
        (GUESS, "idle", "node", f"It now retries, so nobody sees\n  the API error again.\n{BOX}"),
        (GUESS, "idle", "node", f"Changes:\n  * Added retries...\n{BOX}"),
        (GUESS, "idle", "node", f"{RULE}\n❯ 1. fix the bug\n  2. add a test\n{RULE}"),
        (GUESS, "running", "sleep", "app on main\n❯ sleep 600"),
        (GUESS, "running", "pip", "Installing collected packages:"),
        (SURE, "running", "node", "✶ Testing… (45s)\n" + "     ☐ A step\n" * 9 + BOX),
        (SURE, "waiting", "node", f"{MENU}\n⠏ Waiting for user confirmation..."),
        (SURE, "waiting", "npm", "Ok to proceed? (y) "),
        (SURE, "waiting", "gdb", "Quit anyway? (y or n) "),
        (
            GUESS,
            "waiting",
            "ssh-keygen",
            "Enter file in which to save the key (/home/me/.ssh/id): ",
        ),
        (GUESS, "error", "node", f"> go on\n  ⎿  You've hit your limit · resets 3pm\n{BOX}"),
        (
            GUESS,
            "error",
            "bash",
            "$ node a.js\nTypeError: x\n" + "    at f (a.js:1)\n" * 14 + "Node.js\n$",
        ),
        (GUESS, "error", "zsh", "❯ docker ps\nCannot connect to the daemon.\napp on main\n❯"),
        (GUESS, "running", "make", ""),
        (GUESS, "running", "make", "$ make\ncc -c main.c"),
        (GUESS, "running", "bash", "$ ./deploy.sh\nRolling out 50%"),
        (GUESS, "running", "python", "ERROR: GET /x failed\nValueError: bad id"),
        (SURE, "running", "node", f"✶ Pondering… (12s · ↓ 1.2k tokens)\n  ⎿  Tip: be kind\n{BOX}"),
        (GUESS, "running", "node", f"Reading files\n{RULE}\n❯ \n{RULE}\n  esc to interrupt"),
        (SURE, "running", "node", f"API Error: 529 overloaded\n⠧ Retrying in 4s\n{BOX}"),
        (GUESS, "running", "node", f"• Checking whether the tests pa…\n{BOX}"),
        (SURE, "waiting", "node", f"{RULE}\n{MENU}\nEsc to cancel · Tab to amend"),
        (
            SURE,
            "waiting",
            "node",
            "⠧ Running (esc to cancel)\nRun it?\n  Allow   Always allow   Deny",
        ),
        (
            SURE,
            "waiting",
            "node",
            "Which database?\n❯ 1. Postgres\n     Mature\n  2. SQLite\n     Small",
        ),
        (SURE, "waiting", "node", "? Pick a template (Use arrow keys)\n❯ react\n  vue\n  svelte"),
        (SURE, "waiting", "apt", "Do you want to continue? [Y/n]"),
        (
            SURE,
            "waiting",
            "ssh",
            "Are you sure you want to continue connecting (yes/no/[fingerprint])?",
        ),
        (SURE, "waiting", "sudo", "[sudo] password for me:"),
        (SURE, "waiting", "ssh", "Enter passphrase for key '/home/me/.ssh/id_ed25519':"),
        (GUESS, "waiting", "npm", "package name: (app)"),
        (
            GUESS,
            "waiting",
            "terraform",
            "  Only 'yes' will be accepted to approve.\n  Enter a value:",
        ),
        (SURE, "waiting", "bash", "$ ./setup\nPress any key to continue..."),
        (GUESS, "error", "bash", "$ cargo build\nerror: could not compile `app`\n$"),
        (GUESS, "error", "bash", "$ go test\n--- FAIL: TestAdd\nFAIL\n$"),
        (
            GUESS,
            "error",
            "bash",
            "$ npm test\nTests: 2 failed, 8 passed\nTime: 1 s\nRan all test suites.\n$",
        ),
        (GUESS, "error", "python", ">>> 1/0\nZeroDivisionError: division by zero\n>>>"),
        (GUESS, "error", "node", f"> go on\n  ⎿  API Error: 401 invalid x-api-key\n{BOX}"),
    ],
)
def test_the_live_bottom_decides(sure, activity, command, text):
    reading = read_marked(Cleaner().screen(Frame(text, command)))
    assert (reading.activity, reading.sure) == (activity, sure)


def test_a_question_comes_with_its_options():
    assert verdict(f"rm -rf build\n{MENU}")["question"] == {
        "prompt": "rm -rf build · Do you want to proceed?",
        "options": ["Yes", "Yes, and don't ask again", "No"],
        "selected": 0,
    }


def test_a_line_that_is_still_growing_is_prose_and_not_a_question():
    assert verdict("Here is the plan:", "agent")["activity"] == "waiting"
    assert verdict("Here is the plan:", "agent", before="Here is")["activity"] == "running"
    assert verdict("Checking... Overwrite it?", "x", before="Checking...")["activity"] == "waiting"


@pytest.mark.parametrize(
    ("command", "line", "before_enter"),
    [
        ("bash", "me@host:~$ ./deploy.sh", "idle"),
        ("ssh", "me@prod:~$ pg_dump app", "idle"),
        ("python", ">>> model.fit", "idle"),
        ("sudo", "Password:", "waiting"),
    ],
)
def test_the_cursor_tells_what_was_entered_from_what_is_being_typed(
    start, command, line, before_enter
):
    pane = start(provider="offline").pane("a")
    frames = [Frame(f"{line}\n\n\n", command, 3, cursor_row=row) for row in (0, 1)]
    assert [pane.classify(frame).verdict.activity for frame in frames] == [before_enter, "running"]


PIECES = st.sampled_from(
    ["\n", " ", "> ", "❯ 1. ", "$ ", "? ", "[y/N]", "Yes", "No", ":", RULE, MENU]
)


@settings(max_examples=300)
@given(st.lists(PIECES | st.text(max_size=2)).map("".join), st.sampled_from([None, "bash", "x"]))
@example("> \u1680", "x")
def test_the_rules_give_a_verdict_on_any_screen(text, command):
    found = Verdict.model_validate(verdict(text, command, before=text[:-2]))
    assert (found.question is not None) == (found.activity == "waiting")
