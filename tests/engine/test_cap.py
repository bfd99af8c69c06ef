import random
from itertools import pairwise

import pytest

from tests.screens import NOW, Scripted, log, random_words
from tests.tokenizer import needs_tokenizer, real_count
from transcript import Classifier, ConfigError, Frame, Usage, load_policy
from transcript.prompt_files import shipped_prompt
from transcript.providers.request import CallError, Failure, Reply
from transcript.screen.tokens import estimate

CAP = 20_000
HOUR = 3600


class Server(Scripted):
    """Counts each request, and refuses one that is larger than its window, without naming it."""

    def __init__(self, count=estimate, *, window=10**9, reports=True):
        super().__init__(self.answer)
        self.count, self.window, self.reports = count, window, reports
        self.sizes, self.turns, self.refused_at = [], [], []

    def answer(self, request):
        size = sum(map(self.count, [request.system, *(text for _, text in request.messages())]))
        if size > self.window:
            self.refused_at.append(request.at - NOW)
            raise CallError(Failure.OVERFLOW, "Context size has been exceeded.")
        self.sizes.append(size)
        self.turns.append(request.content)
        return Reply('{"activity": "running"}', Usage(size if self.reports else 0))


def classifier(server, prompt=None):
    return Classifier(":memory:", load_policy("transcript"), server, prompt)


def prose(tokens, count=real_count):
    text = shipped_prompt("classifier")
    return (text * 20)[: len(text) * tokens // count(text)]


def gibberish(tokens):
    text = random_words(random.Random(1), tokens, 6)
    return text[: len(text) * tokens // real_count(text)]


@needs_tokenizer
@pytest.mark.parametrize("reports", [True, False])
@pytest.mark.parametrize("size", [100, 6000, 12_000])
@pytest.mark.parametrize("prompt", [prose, gibberish])
def test_floods_of_random_words_never_pass_the_cap(prompt, size, reports):
    server, dice = Server(real_count, reports=reports), random.Random(0)
    with classifier(server, prompt(size)) as watching:
        for step, alphabet in enumerate(["jqxzvw", "0123456789", "hkfyiu", "jqxzvw"]):
            text = "\n".join(random_words(dice, 12, 9, alphabet) for _ in range(400))
            watching.pane("a").classify(Frame(text, "cat", 40, NOW + step), force=True)
    assert len(server.sizes) == 4 and max(server.sizes) <= CAP


@needs_tokenizer
def test_a_prompt_of_random_words_that_is_over_the_cap_is_refused():
    with pytest.raises(ConfigError, match="no room for a screen"):
        classifier(Server(), gibberish(CAP + 1000))


@pytest.mark.parametrize(("size", "first", "later"), [(6000, 180, 380), (12_000, 80, 190)])
def test_a_long_prompt_leaves_room_for_a_screen_and_more_once_it_is_counted(size, first, later):
    server = Server()
    with classifier(server, prose(size, estimate)) as watching:
        watching.pane("a").classify(log(0, lines=first))
        watching.pane("b").classify(log(0, lines=later, kept=later))
    assert [turn.count("compiling") for turn in server.turns] == [first, later]


def keep_busy(watching, seconds):
    """A printing pane, classified every half minute. Gives the results."""
    frames = (log(t // 30, lines=20, at=NOW + t) for t in seconds[::30])
    return [watching.pane("a").classify(frame, force=True) for frame in frames]


def test_the_cap_comes_back_after_each_passing_overflow():
    server = Server()
    with classifier(server) as watching:
        for start in range(0, 6 * HOUR, 2 * HOUR):
            server.window = 0
            keep_busy(watching, range(start, start + 1))
            server.window = CAP
            keep_busy(watching, range(start + 30, start + 240))
            assert watching.cap_tokens < CAP
            keep_busy(watching, range(start + 240, start + 360))
            assert watching.cap_tokens == CAP


def test_a_window_that_is_really_small_is_tried_ever_more_rarely():
    server = Server(window=4000)
    with classifier(server) as watching:
        results = keep_busy(watching, range(3 * HOUR))
    assert {result.source for result in results} == {"model"}
    gaps = [later - at for at, later in pairwise(server.refused_at)]
    assert len(gaps) == 3 and all(longer > 2 * gap for gap, longer in pairwise(gaps))
