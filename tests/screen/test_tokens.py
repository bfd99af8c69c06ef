import random
from itertools import product
from string import ascii_letters, ascii_lowercase, printable

import pytest

from tests.screens import random_words
from tests.tokenizer import needs_tokenizer, real_count
from transcript.lab.recordings import Recordings
from transcript.screen.tokens import ceiling

ALPHABETS = [
    *(ascii_lowercase, "jqxzvw", "aeiou", "hkfyiu", "th'sre", ascii_letters, "0123456789abcdef"),
    *(printable, "приветéßø", "請求書合計🧾"),
]


def test_dense_text_counts_a_token_a_byte():
    assert list(map(ceiling, ("12345", "a1b2c3", "請求", "AZCD+/", "jqxzvw"))) == [5, 6, 6, 6, 6]


def test_prose_counts_under_four_fifths_of_that():
    text = "compiling the module that reads a pane, and linking it for the release\n" * 20
    assert ceiling(text) < 0.8 * len(text)


@needs_tokenizer
def test_every_pair_that_is_discounted_is_a_real_token():
    for pair in map("".join, product(printable, repeat=2)):
        assert ceiling(f"{pair}1" * 3) == 9 or real_count(pair) == 1, pair


@needs_tokenizer
@pytest.mark.parametrize("alphabet", ALPHABETS)
def test_no_random_words_count_more_than_the_ceiling(alphabet):
    dice = random.Random(0)
    for length, count, _ in product((1, 2, 3, 5, 8, 40), (1, 3, 100), range(10)):
        text = random_words(dice, count, length, alphabet)
        assert real_count(text) <= ceiling(text), text


@needs_tokenizer
def test_no_recorded_line_counts_more_than_the_ceiling():
    for line in {line for tick in Recordings() for line in tick.text.split("\n")}:
        assert real_count(line) <= ceiling(line), line
