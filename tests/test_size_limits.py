"""Inputs far past the limits, in a process whose memory and processor time are capped."""

import gzip
import os
from pathlib import Path
from subprocess import CompletedProcess

import pytest

from tests.loopback import Act
from tests.tmux.forked import FORKS, run_capped

MEGABYTE = 1_000_000


@pytest.fixture
def capped(tmp_path):
    def run(*words, stdin=b""):
        streams = [tmp_path / name for name in ("stdin", "stdout", "stderr")]
        for path, data in zip(streams, (stdin, b"", b""), strict=True):
            path.write_bytes(data)
        process = FORKS.Process(target=run_capped, args=(words, dict(os.environ), streams))
        process.start()
        process.join()
        streams[0].unlink()
        return CompletedProcess(words, process.exitcode, *map(Path.read_bytes, streams[1:]))

    return run


@pytest.mark.parametrize(
    "unit", [b"a line of a flood\n", b"x", b"\n", b"\x1b[2m", b'token="', b"eyJ-://a:"]
)
def test_a_100_mb_frame_is_cut_and_its_live_bottom_still_classified(capped, unit):
    ran = capped("classify", stdin=unit * (100 * MEGABYTE // len(unit)) + b"\nGo on? [y/N]")
    assert ran.stdout.startswith(b"waiting Go on?"), ran.stderr


@pytest.mark.parametrize("unit", ["[y/", "(y,", "a@", "> ", "1. ", "esc ", "a: "])
def test_no_line_makes_the_rules_backtrack_without_end(capped, unit):
    assert capped("classify", stdin=f"{unit * 300}x\n".encode() * 60).returncode == 0


@pytest.mark.parametrize(
    ("unit", "message"),
    [(b"0", b"over 4,000,000 characters"), (b"\n", b"over 1,000,000 lines")],
)
def test_a_gzip_bomb_is_refused(capped, tmp_path, unit, message):
    Path(tmp_path, "bomb.jsonl.gz").write_bytes(gzip.compress(unit * 10 * MEGABYTE) * 1000)
    assert message in capped("replay", tmp_path / "bomb.jsonl.gz").stderr


def test_deeply_nested_json_is_refused_in_a_recording(capped, tmp_path):
    Path(tmp_path, "deep.jsonl").write_text('{"t": ' + "[" * MEGABYTE)
    assert (
        b"line 1: Invalid JSON: recursion limit" in capped("replay", tmp_path / "deep.jsonl").stderr
    )


def test_a_yaml_alias_bomb_is_refused(capped, tmp_path):
    levels = [f"k{n}: &k{n} [{', '.join([f'*k{n - 1}'] * 9)}]" for n in range(1, 30)]
    Path(tmp_path, "bomb.yaml").write_text("\n".join(["k0: &k0 [x]", *levels]))
    assert (
        b"aliases are not allowed" in capped("classify", "--policy", tmp_path / "bomb.yaml").stderr
    )


@pytest.mark.parametrize("unit", ['{"a":', '{"activity": "idle", "headline": "'])
def test_an_endless_or_deeply_nested_reply_is_a_fallback(capped, server, unit):
    server.script.append(Act(unit * 10_000 + "x" * 10 * MEGABYTE))
    assert b"invalid: the reply holds no whole JSON" in capped("classify", stdin=b"$").stderr
