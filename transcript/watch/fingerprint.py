"""A dialog's words in a form that may leave the process, such as `3fa29c01be77-5d10c2`.

The first part is a hash of the fixed text, and each further one is of a timer in it, or `x` for a
timer that keeps on moving. The hashes are keyed, or one could test guesses at a secret with them.
"""

import hmac
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from transcript.paths import data_dir
from transcript.rules.dialog import Words

_MOVING = "x"


def fingerprint(words: Words) -> str:
    key = _key()

    def digest(text: str) -> str:
        return hmac.new(key, text.encode(errors="surrogatepass"), "sha256").hexdigest()

    timers = (digest(words.fixed + timer)[:6] if timer else _MOVING for timer in words.timers)
    return "-".join([digest(words.fixed)[:12], *timers])


def matches(shown: str, words: Words) -> bool:
    return _parts(shown).same_as(_parts(fingerprint(words)))


def may_come_to_match(shown: str, words: Words) -> bool:
    """Whether they differ at most in timers, which may yet be seen to move."""
    return _parts(shown).fixed == _parts(fingerprint(words)).fixed


def _parts(fingerprint: str) -> Words:
    """They compare as the words themselves do."""
    fixed, *timers = fingerprint.split("-")
    return Words(fixed, tuple(None if timer == _MOVING else timer for timer in timers))


def _key() -> bytes:
    """Read each time, so that all processes agree even after the data folder has been removed."""
    path = data_dir() / "fingerprint.key"
    if not path.exists():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Only its owner can read a temporary file. Of several that are linked at once, one wins.
        with tempfile.NamedTemporaryFile(dir=path.parent) as draft, suppress(FileExistsError):
            Path(draft.name).write_bytes(secrets.token_bytes(32))
            path.hardlink_to(draft.name)
    return path.read_bytes()
