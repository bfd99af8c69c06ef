"""Jumping and answering, in real tmux."""

import asyncio
import shlex
import shutil
import sys
import time
from pathlib import Path

import pytest

from tests.tmux import Tmux, eventually
from transcript import TranscriptError, load_policy
from transcript.act import answering, shown_dialog
from transcript.act.control import PaneControl, RefusedError, UnconfirmedError
from transcript.tmux.poller import Poller
from transcript.tmux.server import OptionChange, TmuxServer
from transcript.watch.fingerprint import fingerprint

pytestmark = pytest.mark.skipif(not shutil.which("tmux"), reason="tmux is not installed")

MENU = Path(__file__).with_name("menu.py")
AWKWARD = ["a;", ";", "#(touch pwned)", "Enter", "-n", "C-c", "$(touch pwned) 'é\\;"]


def listed(tmux, pane):
    return next(each for each in asyncio.run(TmuxServer(tmux.socket).panes()) if each.id == pane)


class Asker:
    """A pane that asks something, and the answers that it has written down."""

    def __init__(self, tmux, words, log):
        self.server, self._log = TmuxServer(tmux.socket), log
        self.pane = tmux.open(f"exec {shlex.join(map(str, words))}")
        self.key = listed(tmux, self.pane).key

    def control(self):
        return asyncio.run(PaneControl.open(self.server, self.key))

    def dialog(self):
        def asked():
            try:
                return asyncio.run(shown_dialog.asked(self.control()))
            except RefusedError:
                return None

        return eventually(asked)

    def shown(self):
        return fingerprint(self.dialog().words)

    def answer(self, choice, shown=None, **how):
        shown = shown or self.shown()
        return asyncio.run(answering.answer(self.control(), choice, shown, time.time(), **how))

    @property
    def got(self):
        return self._log.read_text().splitlines() if self._log.exists() else []


@pytest.fixture
def script(tmux, tmp_path):
    def start(text):
        log, file = tmp_path / "log", tmp_path / "script.sh"
        file.write_text(f'got() {{ printf "%s\\n" "$1" >> {log}; }}\n{text}\nsleep 600\n')
        return Asker(tmux, ["bash", file], log)

    return start


@pytest.fixture
def menu(tmux, tmp_path):
    def start(style, options=("Yes", "Yes, and don't ask again", "No")):
        log = tmp_path / "log"
        return Asker(tmux, [sys.executable, MENU, style, log, *options], log)

    return start


@pytest.mark.parametrize("flags", ["", "-e", "-n1"], ids=["a line", "readline", "one key"])
def test_a_yes_or_no_gets_enter_only_if_it_needs_it(script, flags):
    asker = script(f"for n in 1 2; do read {flags} -p 'Deploy? [y/N] ' x; got $n$x; echo; done")
    assert asker.answer("yes") == "yes" and asker.got == ["1y"]
    assert asker.answer("2") == "no" and asker.got == ["1y", "2n"]


def test_one_key_followed_by_silent_work_gets_no_enter(script):
    asker = script(
        "read -n1 -p 'Go? [y/N] ' x; got $x; sleep 1.5; read -p ' Name: ' x; got \"<$x>\""
    )
    asker.answer("y")
    eventually(lambda: "Name" in asker.dialog().question.prompt)
    asker.answer("me")
    assert asker.got == ["y", "<me>"]


def test_a_line_is_typed_as_it_is_and_leaves_no_buffer(script, tmux):
    asker = script("while read -r -p 'Name: ' x; do got \"$x\"; done")
    assert [asker.answer(text) for text in AWKWARD] == [None] * len(AWKWARD)
    assert asker.got == AWKWARD and not tmux("list-buffers")


def test_what_is_not_one_line_is_refused(script):
    asker = script("read -r -p 'Name: ' x; got \"$x\"")
    shown = asker.shown()
    for text in ["one\ntwo", "a\rb", "\x03", "\x1b[A", "x" * 1001]:
        with pytest.raises(RefusedError, match="an answer"):
            asker.answer(text, shown)
    asker.answer("")
    assert asker.got == [""]


def test_the_shells_own_numbered_menu_is_answered(script):
    asker = script("select x in red green blue; do got $x; break; done")
    assert asker.answer("green") == "green" and asker.got == ["green"]


@pytest.mark.parametrize("style", ["numbers confirms", "numbers moves", "numbers", "cursor"])
@pytest.mark.parametrize(("choice", "label"), [("3", "No"), ("yes", "Yes")])
def test_a_menu_gets_its_answer_and_the_next_one_gets_none(menu, style, choice, label):
    asker = menu(style)
    assert asker.answer(choice) == label
    assert "backups" in asker.dialog().question.prompt and asker.got == [f"deploy: {label}"]


def test_a_menu_that_takes_only_numbers_and_is_slow_gets_no_enter(menu):
    asker = menu("numbers confirms stuck slow")
    asker.answer("3")
    eventually(lambda: "backups" in asker.dialog().question.prompt)
    assert asker.got == ["deploy: No"]


def test_option_twelve_is_not_taken_for_option_one(menu):
    asker = menu("numbers confirms", [f"Region {n}" for n in range(1, 13)])
    assert asker.answer("12") == "Region 12" and asker.got == ["deploy: Region 12"]


@pytest.mark.parametrize("label", ["Run a; b;", "Run #(touch pwned)", "Enter", "-n Dry run"])
def test_an_awkward_option_stays_text(menu, label):
    asker = menu("numbers", ["Stop", label])
    assert asker.answer(label) == label and asker.got == [f"deploy: {label}"]


@pytest.mark.parametrize(
    ("style", "why"), [("stuck", "cursor did not get there"), ("shifts", "question changed")]
)
def test_enter_is_not_pressed_unless_the_cursor_is_seen_on_the_option(
    menu, monkeypatch, style, why
):
    monkeypatch.setattr("transcript.act.control.REACTION_S", 1)
    asker = menu(style)
    with pytest.raises(RefusedError, match=why):
        asker.answer("No")
    assert asker.got == []


def test_a_dialog_that_changed_after_it_was_shown_is_not_answered(menu, tmux):
    asker = menu("numbers confirms")
    shown = asker.shown()
    tmux("send-keys", "-t", asker.pane, "Down")
    eventually(lambda: asker.dialog().question.selected == 1)
    assert asker.shown() == shown
    tmux("send-keys", "-t", asker.pane, "3")
    tmux.shows(asker.pane, "backups")
    with pytest.raises(RefusedError, match=r"has changed.*delete the backups"):
        asker.answer("1", shown)
    assert asker.got == ["deploy: No"]


def test_the_same_words_about_another_file_are_another_question(script):
    asker = script("for f in a b; do echo $f.txt; read -p 'Overwrite? [y/N] ' x; got $f$x; done")
    shown = asker.shown()
    asker.answer("n", shown)
    with pytest.raises(RefusedError, match="has changed"):
        asker.answer("y", shown)
    assert asker.got == ["an"]


@pytest.mark.parametrize("text", ["echo done", r"printf 'Go on?\n❯ 1. Yes\n  2. No\n'"])
def test_a_pane_that_is_not_waiting_gets_no_keys(script, tmux, text):
    asker = script(text)
    eventually(lambda: tmux.screen(asker.pane).strip())
    with pytest.raises(RefusedError, match="is not waiting"):
        asker.answer("1", "any")


@pytest.mark.parametrize(
    "words", [["copy-mode"], ["set", "-w", "synchronize-panes", "on"], ["select-pane", "-d"]]
)
def test_keys_that_tmux_would_send_elsewhere_are_not_sent(menu, tmux, words):
    asker = menu("cursor")
    shown = asker.shown()
    tmux(*words)
    with pytest.raises(RefusedError, match="no keys can be sent"):
        asker.answer("No", shown)


def test_an_answer_that_ends_the_last_pane_has_worked(script):
    asker = script("read -p 'Quit? [y/N] ' x; got $x; exit")
    assert asker.answer("y") == "yes" and asker.got == ["y"]


@pytest.mark.parametrize(
    ("read", "stray"), [("read -p 'Delete prod? [y/N] '", "y"), ("read -sp Password:", "abc")]
)
def test_what_was_half_typed_is_no_part_of_the_answer(script, tmux, read, stray):
    asker = script(f"{read} x; got $x")
    asker.dialog()
    tmux("send-keys", "-t", asker.pane, "-l", stray)
    asker.answer("n")
    assert eventually(lambda: asker.got) == ["n"] and "yn" not in tmux.screen(asker.pane)


def test_an_option_is_named_as_if_nothing_had_been_typed(script, tmux):
    asker = script("read -p 'Replace? [y]es, [n]o, [A]ll, [N]one: ' x; got $x")
    asker.dialog()
    tmux("send-keys", "-t", asker.pane, "-l", "A")
    assert asker.answer("none") == "none" and eventually(lambda: asker.got) == ["N"]


# The prompt is bold with no mark at its end, and a grey default gives way to the text.
FIELD = r"""
import os, select, tty
tty.setcbreak(0)
text = ""
while not text.endswith("\n"):
    print("\r\33[K? \33[1mName\33[22m", text or "\33[2m(my-app)\33[22m", end="", flush=True)
    select.select([0], [], [])
    text += os.read(0, 1).decode().replace("\r", "\n")
open(os.environ["LOG"], "w").write(text)
"""


def test_a_default_in_brackets_gives_way_to_the_answer(script, tmp_path):
    asker = script(f"LOG={tmp_path}/log {shlex.join([sys.executable, '-c', FIELD])}; echo")
    asker.answer("shop")
    assert eventually(lambda: asker.got) == ["shop"]


def test_text_after_a_bold_prompt_is_not_added_to(script, tmux):
    asker = script(shlex.join([sys.executable, "-c", FIELD]))
    asker.dialog()
    tmux("send-keys", "-t", asker.pane, "-l", "prod")
    tmux.shows(asker.pane, "prod")
    with pytest.raises(RefusedError, match=r"typed at .* already"):
        asker.answer("dev")


def test_text_in_a_line_editor_is_not_added_to(script, tmux):
    asker = script("read -ep '? Branch: ' x; got $x")
    asker.dialog()
    tmux("send-keys", "-t", asker.pane, "-l", "prod")
    tmux.shows(asker.pane, "prod")
    with pytest.raises(RefusedError, match=r"typed at .* already"):
        asker.answer("dev")


@pytest.mark.parametrize(
    ("mode", "question", "choice", "error"),
    [
        ("sane", "Use the cache? [y/N]", "y", "taken back"),
        ("-icanon -echo", "Use the cache? [y/N]", "y", "taken back"),
        ("sane", "Password:", "hunter2", "would show the password"),
    ],
)
def test_the_answer_to_a_question_that_is_over_does_not_reach_the_next(
    script, tmux, tmp_path, mode, question, choice, error
):
    waits = f"import os, select\nwhile not os.path.exists('{tmp_path}/go'): select.poll().poll(300)"
    asker = script(f"""stty {mode}; printf '{question} '; {sys.executable} -c "{waits}"
        stty sane; echo; read -p 'Delete all? [y/N] ' x; got "<$x>" """)
    with pytest.raises(TranscriptError, match=error):
        eventually(lambda: _unless_busy(asker, choice))
    (tmp_path / "go").touch()
    tmux.shows(asker.pane, "Delete all?")
    asker.answer("n")
    assert eventually(lambda: asker.got) == ["<n>"] and "hunter2" not in tmux.screen(asker.pane)


def relayed(text):
    """As behind ssh: the script has a terminal of its own."""
    relay = "import pty, sys; pty.spawn(['bash', '-c', sys.argv[1]])"
    return f"export -f got; {shlex.join([sys.executable, '-c', relay, f'{text}; sleep 600'])}"


@pytest.mark.parametrize(
    ("question", "choice"),
    [("Use the cache? [y/N]", "y"), ("? Name:", "winter"), ("Press any key to go on", "x")],
)
def test_behind_a_relay_an_echo_confirms_nothing(script, monkeypatch, question, choice):
    monkeypatch.setattr("transcript.act.control.REACTION_S", 0.5)
    with pytest.raises(UnconfirmedError):
        script(relayed(f"printf '{question} '")).answer(choice)


def test_behind_a_relay_the_programs_own_output_confirms(script):
    asker = script(relayed("read -p 'Deploy? [y/N] ' x; got $x; echo Deploying"))
    assert asker.answer("y") == "yes" and asker.got == ["y"]


def test_a_prompt_that_takes_one_key_leaves_no_more_for_the_next_reader(script, tmux):
    asker = script(relayed("read -n1 -p '? Keep it: ' x; got $x; echo; read x; got $x"))
    with pytest.raises(UnconfirmedError, match="after one key"):
        asker.answer("no")
    tmux("send-keys", "-t", asker.pane, "Enter")
    assert eventually(lambda: asker.got[1:]) and asker.got == ["n", ""]


@pytest.mark.parametrize(
    ("letters", "choice", "sent"),
    [("(Y/N)", "yes", "Y"), ("(Y/N)", "n", "N"), ("[Y/n]", "Y", "Y"), ("[y/n]", "Y", "y")],
)
def test_a_letter_is_sent_in_the_case_that_the_prompt_shows(script, letters, choice, sent):
    asker = script(f"read -p 'Go on? {letters} ' x; got $x")
    asker.answer(choice)
    assert eventually(lambda: asker.got) == [sent]


@pytest.mark.skipif(not shutil.which("zsh"), reason="zsh is not installed")
def test_zshs_offer_to_correct_a_command_gets_one_key(script, tmux):
    asker = script("PS1='$ ' exec zsh -f -o correct")
    tmux.shows(asker.pane, "$")
    tmux.type(asker.pane, "ehco hello")
    assert asker.answer("no") == "no"
    eventually(lambda: tmux.screen(asker.pane).rstrip().endswith("not found: ehco\n$"))


@pytest.mark.parametrize("words", ["Lint? [y/N] ", r"Lint?\n❯ 1. Yes\n  2. No"])
def test_a_question_in_another_split_of_an_inner_tmux_gets_no_key(script, tmux, tmp_path, words):
    (tmp_path / "other.sh").write_text(f"printf '{words}'; read")
    asker = script(f"""export -f got; unset TMUX; exec tmux -u -S {tmp_path}/inner -f /dev/null \\
        new "bash -c 'read -n1 -p Drop: x; got \\$x'" \\; set destroy-unattached on \\; \\
        split-window -d bash {tmp_path}/other.sh""")
    tmux.shows(asker.pane, "Lint?")
    tmux.shows(asker.pane, "Drop:")
    control = asker.control()
    with pytest.raises(RefusedError):
        asyncio.run(shown_dialog.meant(control, asyncio.run(shown_dialog.asked(control)), "Lint?"))


def test_a_menu_in_another_split_gets_no_enter_though_no_cursor_shows(script, tmux, tmp_path):
    (tmp_path / "other.sh").write_text(r"printf 'Lint?\n❯ 1. Yes\n  2. No'; read")
    (tmp_path / "own.sh").write_text(r"printf '\e[?25l'; read -s; got dropped; sleep 60")
    asker = script(f"""export -f got; unset TMUX; exec tmux -u -S {tmp_path}/inner -f /dev/null \\
        new bash {tmp_path}/own.sh \\; set destroy-unattached on \\; \\
        split-window -d bash {tmp_path}/other.sh""")
    eventually(lambda: "Lint?" in tmux.screen(asker.pane) and not asker.control().pane.cursor_row)
    with pytest.raises(RefusedError, match="Enter was not pressed"):
        asker.answer("Yes")
    assert not asker.got


@pytest.mark.parametrize(
    "drawn", [r"◆  Name?\n│  my-app█\n└\n", r"? \e[1mFolder?\e[0m build (old)"]
)
def test_a_default_that_can_be_edited_is_not_added_to(script, drawn):
    asker = script(f"stty -icanon -echo -icrnl; printf '{drawn}'; exec cat >/dev/null")
    with pytest.raises(RefusedError, match="something is typed"):
        asker.answer("shop")


def _unless_busy(asker, choice):
    """Between two of its waits, the job is seen not to be reading."""
    try:
        return asker.answer(choice) or True
    except RefusedError as error:
        if "not waiting" not in str(error) and "has changed" not in str(error):
            raise


def test_enter_waits_for_a_program_that_takes_a_quick_one_for_a_new_line(script):
    asker = script(rf"""text=$({sys.executable} -c 'if True:
        import os, time, tty
        tty.setraw(0)
        os.write(2, b"? Name of the release: ")
        text, last = b"", 0
        while (key := os.read(0, 1)) != b"\r" or time.time() - last < 0.12:
            text, last = text + key, time.time()
            os.write(2, key)
        print(text.decode())')
        got "$text"; printf '\r\nok'""")
    asker.answer("winter")
    assert asker.got == ["winter"]


def test_the_same_question_again_and_again_is_answered_each_time(script):
    asker = script(
        "seq 9 | sed 's/.*/Go on? [y\\/N] y/'; while read -p 'Go on? [y/N] '; do :; done"
    )
    assert asker.answer("y") == "yes"


def test_an_answer_that_was_given_before_another_was_done_is_refused(script):
    asker = script(
        "while read -p 'Go on? [y/N] ' x; do got $x; clear; echo 1; sleep .5; clear; done"
    )
    shown, began, control = asker.shown(), time.time(), asker.control()
    with control.locked(began), pytest.raises(RefusedError, match="another command"):
        asker.answer("n")
    asker.answer("y")
    with pytest.raises(RefusedError, match="another command"):
        asyncio.run(answering.answer(control, "n", shown, began))
    assert asker.got == ["y"]


def test_a_countdown_is_answered_by_the_fingerprint_of_its_first_second(script):
    asker = script(r"""
        for n in {600..1}; do
            printf '\rRestarting in %d seconds. Go on? [y/N] ' $n
            read -t1 -n1 x && break
        done
        got $x; echo""")
    shown = asker.shown()
    eventually(lambda: asker.shown() != shown)
    assert asker.answer("n", shown) == "no" and asker.got == ["n"]


def test_a_jump_moves_no_program_that_is_attached_in_control_mode(tmux):
    near, far = tmux.open(session="near"), tmux.open(session="far")

    def jump():
        return asyncio.run(TmuxServer(tmux.socket).jump(listed(tmux, far)))

    def current():
        return tmux("list-clients", "-F", "#{pane_id}").split()

    with Tmux() as terminal:
        terminal.open(f"env -u TMUX tmux -S {tmux.socket} -C attach -t near")
        eventually(current)
        assert not jump() and current() == [near]
        terminal.open(f"env -u TMUX tmux -S {tmux.socket} -CC attach -t near")
        eventually(lambda: len(current()) == 2)
        assert jump() and current() == [near, far]


def test_a_jump_moves_the_client_and_keeps_it_in_its_own_session_of_a_group(tmux):
    first, far = tmux.open(session="a"), tmux.open(session="far")
    second = tmux("new-window", "-d", "-t", "a:", "-P", "-F", "#{pane_id}", "cat").strip()
    tmux("split-window", "-t", second, "cat")
    tmux("new-session", "-d", "-t", "a", "-s", "b")

    def jump(pane):
        return asyncio.run(TmuxServer(tmux.socket).jump(listed(tmux, pane)))

    def current():
        return tmux("list-clients", "-F", "#{session_name} #{pane_id}").split()

    assert not jump(first) and not listed(tmux, first).looked_at
    with Tmux() as terminal:
        terminal.open(f"env -u TMUX tmux -S {tmux.socket} attach -t b")
        eventually(current)
        assert jump(second) and current() == ["b", second]
        assert [listed(tmux, pane).looked_at for pane in (first, second)] == [False, True]
        assert jump(far) and current() == ["far", far]


def test_options_are_set_and_cleared_in_one_batch_past_a_pane_that_has_closed(tmux):
    pane = listed(tmux, tmux.open("cat"))

    def change(*changes):
        asyncio.run(TmuxServer(tmux.socket).set_options([OptionChange(*each) for each in changes]))
        return tmux("show", "-pqv", "@a"), tmux("show", "-wqv", "@a")

    gone = [("%99", "@a", "x"), ("@99", "@a", "x")] * 30
    assert change((pane.id, "@a", "-p;"), (pane.window_id, "@a", "w"), *gone) == ("-p;\n", "w\n")
    assert change(*gone, (pane.id, "@a", None), (pane.window_id, "@a", None)) == ("", "")


def test_a_new_window_name_is_seen_without_a_capture(tmux):
    tmux.open("cat")
    poller = Poller(TmuxServer(tmux.socket), load_policy())
    later = listed(tmux, "%0").active_at + 30
    eventually(lambda: listed(tmux, "%0").reads == "line")
    asyncio.run(poller.poll(later))
    tmux("rename-window", "api")
    (capture,) = asyncio.run(poller.poll(later + 1)).values()
    assert (capture.pane.window_name, capture.at) == ("api", later)


def test_a_shell_scripts_cursor_menu_is_answered_on_its_last_row(script):
    asker = script(r"""
        rows=('❯ Staging\n  Production' '  Staging\n❯ Production'); at=0
        while clear; printf "Deploy where?\n${rows[at]}\n"; read -rsn1 key; [ "$key" ]; do
            read -rsn2; at=$((1 - at))
        done
        got $at; echo Deploying""")
    assert asker.answer("production") == "Production" and asker.got == ["1"]
