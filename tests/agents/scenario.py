"""What each agent is put through, as a user would do it. It runs inside the sandbox."""

import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from pathlib import Path

from tests.agents import sandbox, script
from tests.agents.catalog import AGENTS, CACHE
from tests.agents.model import FAILURE, Model, Turn
from tests.tmux import Daemon, Tmux, eventually
from transcript.tmux.self_report import OPTION

REFUSED, ASKED, FAILED, INTERRUPTED = 1, 6, 7, 9
WORK_S = 4  # more than a turn must last to count as finished work


class Scenario:
    def __init__(self, agent, tmux, model):
        self.agent, self.tmux, self.model = agent, tmux, model
        self.work, self.screens, self.daemon = Path.home() / "work", [], None
        if agent.integration:
            snippet = Path.home() / agent.integration
            snippet.parent.mkdir(parents=True)
            snippet.write_text(transcript("integrate", agent.name))
        self.pane = sandbox.start(agent, tmux, model, self.work)
        tmux.shows(self.pane, agent.ready)

    def run(self):
        self.step(self.send_of_two_lines_returns_the_reply_with_no_daemon)
        self.step(self.an_interrupted_turn_is_no_success)
        self.step(self.a_reply_that_is_only_code_is_a_reply)
        self.step(self.a_reply_that_ends_with_an_error_is_no_failure)
        self.step(self.a_reply_that_quotes_a_status_line_does_not_block_the_next_prompt)
        with Daemon(self.tmux, forked=False) as self.daemon:
            self.daemon.expect(activity="idle")
            self.step(self.the_daemon_reports_each_state_of_a_turn_whose_command_is_allowed)
            self.step(self.a_denied_command_is_not_run)
            self.step(self.a_draft_is_left_alone)
            self.step(self.a_working_agent_is_left_alone_and_its_closing_question_is_the_headline)
            self.step(self.a_long_prompt_and_a_long_reply_arrive_whole)
            self.step(self.a_failing_model_reads_as_an_error)
            self.step(self.the_agent_takes_a_prompt_after_an_error)
            if self.agent.integration:
                self.step(self.a_question_too_tall_for_the_pane_is_reported)
                self.step(self.the_report_is_withdrawn_when_the_agent_quits)

    def step(self, check):
        print(f"  {check.__name__.replace('_', ' ')} ...", end=" ", flush=True)
        check()
        print("ok")

    def send_of_two_lines_returns_the_reply_with_no_daemon(self):
        self.keep("started", "idle")
        self.model.turn = Turn(script.REPLY, seconds=WORK_S)
        expect(self.do("send", script.TWO_LINES, "--wait"), script.REPLY)
        self.heard(script.TWO_LINES)
        expect(self.do("read"), script.REPLY)
        self.keep("replied", "idle")

    def an_interrupted_turn_is_no_success(self):
        self.model.turn = Turn(script.LONG_REPLY, seconds=20 * WORK_S)
        with ThreadPoolExecutor() as pool:
            sent = pool.submit(self.do, "send", "Check them all", "--wait", exits=INTERRUPTED)
            self.tmux.shows(self.pane, "Invoice 1 adds up")
            for _ in range(self.agent.escapes):
                self.tmux("send-keys", "-t", self.pane, "Escape")
                time.sleep(0.3)  # or two would arrive as one key
            sent.result()
        self.do("read", exits=INTERRUPTED)
        self.keep("interrupted", "idle")

    def a_reply_that_is_only_code_is_a_reply(self):
        """It comes at once, so no work is seen. An agent may add a fence or line numbers."""
        self.model.turn = Turn(f"```python\n{script.CODE}\n```")
        turn = json.loads(self.do("send", "Write the function", "--wait", "--json"))
        assert all(line.strip() in turn["reply"] for line in script.CODE.split("\n")), turn
        assert script.CODE in turn["reply"] or not turn["exact"], turn
        self.keep("replied with code", "idle")

    def a_reply_that_ends_with_an_error_is_no_failure(self):
        self.model.turn = Turn(script.ENDS_WITH_ERROR)
        expect(self.do("send", "How does the log end?", "--wait"), script.ENDS_WITH_ERROR)
        expect(self.do("read"), script.ENDS_WITH_ERROR)
        self.keep("replied with an error", "idle")

    def a_reply_that_quotes_a_status_line_does_not_block_the_next_prompt(self):
        self.model.turn = Turn(script.QUOTES_A_STATUS)
        expect(self.do("send", "What did it show?", "--wait"), script.QUOTES_A_STATUS)
        expect(self.do("read"), script.QUOTES_A_STATUS)
        self.keep("replied with a status line", "idle")
        self.model.turn = Turn(script.REPLY)
        expect(self.do("send", "Why did it hang?", "--wait"), script.REPLY)

    def the_daemon_reports_each_state_of_a_turn_whose_command_is_allowed(self):
        self.model.turn = Turn(script.AFTER_COMMAND, "touch allowed", WORK_S)
        self.do("send", "Make the first file")
        asked = self.daemon.expect(activity="waiting")["dialog"]
        self.keep("asking", "waiting")
        self.do("send", "This is no answer", exits=REFUSED)
        expect(self.files(), [])
        self.do("answer", self.agent.allow, "--expect", asked["fingerprint"])
        self.daemon.expect(activity="idle", finished=True)
        states = [state for state, _ in groupby(each["activity"] for each in self.daemon.events)]
        expect(states, ["idle", "running", "waiting", "running", "idle"])
        expect(self.files(), ["allowed"])
        expect(self.do("read"), script.AFTER_COMMAND)
        self.keep("allowed", "idle")

    def a_denied_command_is_not_run(self):
        self.model.turn = Turn("I have left it alone.", "touch denied")
        self.do("send", "Make the second file", "--wait", exits=ASKED)
        self.daemon.expect(activity="waiting")
        self.do("answer", self.agent.allow, "--expect", "touch allowed", exits=REFUSED)
        self.do("answer", self.agent.deny, "--expect", "touch denied")
        self.daemon.expect(activity="idle")
        expect(self.files(), ["allowed"])
        self.keep("denied", "idle")

    def a_draft_is_left_alone(self):
        self.tmux("send-keys", "-t", self.pane, "-l", script.DRAFT)
        self.tmux.shows(self.pane, script.DRAFT)
        self.do("send", "This would follow the draft", exits=REFUSED)
        self.keep("draft", "idle")
        self.tmux("send-keys", "-t", self.pane, "-N", str(len(script.DRAFT)), "BSpace")
        eventually(lambda: script.DRAFT.split()[0] not in self.tmux.screen(self.pane))

    def a_working_agent_is_left_alone_and_its_closing_question_is_the_headline(self):
        self.model.turn = Turn(f"{script.OPTIONS}\n\n{script.QUESTION}", seconds=4 * WORK_S)
        self.do("send", "What could be done?")
        self.daemon.expect(activity="running")
        self.tmux.shows(self.pane, script.OPTIONS.partition("\n")[0])
        self.keep("streaming", "running")
        self.do("send", "This would interrupt", exits=REFUSED)
        self.do("wait", "--until", "finished", "--timeout", "60")
        self.daemon.expect(activity="idle", headline=script.QUESTION)
        self.keep("replied with a question", "idle")

    def a_long_prompt_and_a_long_reply_arrive_whole(self):
        self.model.turn = Turn(script.LONG_REPLY)
        expect(self.do("send", "--wait", piped=script.LONG_PROMPT), script.LONG_REPLY)
        self.heard(script.LONG_PROMPT)
        self.keep("replied at length", "idle")

    def a_failing_model_reads_as_an_error(self):
        self.model.turn = Turn(status=400)
        self.do("send", "Try once more", "--wait", exits=FAILED)
        self.daemon.expect(activity="error")
        self.tmux.shows(self.pane, FAILURE.split()[-2])
        self.keep("failed", "error")

    def the_agent_takes_a_prompt_after_an_error(self):
        self.model.turn = Turn(script.REPLY)
        expect(self.do("send", script.TWO_LINES, "--wait"), script.REPLY)
        self.daemon.expect(activity="idle")
        self.keep("recovered", "idle")

    def a_question_too_tall_for_the_pane_is_reported(self):
        """The screen shows neither its options nor the input box, so only the report can tell."""
        self.model.turn = Turn("I have left it alone.", "touch denied\n" + "echo more\n" * 80)
        self.do("send", "Run the long script")
        expect(self.daemon.expect(activity="waiting")["reading"]["grade"], "told")
        self.tmux("send-keys", "-t", self.pane, "Escape")
        self.daemon.expect(activity="idle")

    def the_report_is_withdrawn_when_the_agent_quits(self):
        self.tmux("send-keys", "-t", self.pane, "C-d")
        eventually(lambda: not self.format(OPTION), lambda: self.format(OPTION))

    def do(self, command, *words, **options):
        return transcript(command, "--socket", self.tmux.socket, self.pane, *words, **options)

    def heard(self, prompt):
        """An agent may add its own context around a prompt."""
        assert prompt in self.model.prompts[-1], f"the model was sent {self.model.prompts[-1]!r}"

    def files(self):
        return sorted(path.name for path in self.work.iterdir())

    def keep(self, name, activity):
        """Keep the screen, and check that an integration reports this activity for it."""
        if self.agent.integration:
            eventually(lambda: self.format(OPTION).split()[1:2] == [activity], lambda: activity)
        home = str(Path.home())
        start = "0" if self.format("alternate_on") == "1" else "-200"
        text = self.tmux.screen(self.pane, "-e", "-J", "-S", start)
        screen = {
            "name": f"{self.agent.name}: {name}",
            "command": self.format("pane_current_command"),
            "title": self.format("pane_title"),
            "rows": int(self.format("pane_height")),
            "cursor_row": int(self.format("cursor_y")),
            "text": text.replace(home, "~".ljust(len(home))),
        }
        self.screens.append(screen)

    def format(self, name):
        return self.tmux("display-message", "-p", "-t", self.pane, f"#{{{name}}}").strip()


def transcript(*words, exits=0, piped=""):
    """What the command prints."""
    command = [sys.executable, "-m", "transcript", *words]
    ran = subprocess.run(command, input=piped, capture_output=True, text=True, timeout=180)
    assert ran.returncode == exits, f"{words} exited with {ran.returncode}: {ran.stderr}"
    return ran.stdout.removesuffix("\n")


def expect(found, wanted):
    assert found == wanted, f"wanted {wanted!r}\n but got {found!r}"


def main(name):
    sandbox.require_isolation()
    with Tmux() as tmux, Model() as model:
        try:
            scenario = Scenario(AGENTS[name], tmux, model)
            scenario.run()
        except AssertionError as failure:
            sys.exit(f"FAILED\n{failure}\nThe pane shows:\n{tmux.screen('%0').rstrip()}")
    lines = [f"{json.dumps(screen, ensure_ascii=False)}\n" for screen in scenario.screens]
    (CACHE / f"{name}.jsonl").write_text("".join(lines))


if __name__ == "__main__":
    main(sys.argv[1])
