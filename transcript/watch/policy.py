"""The policy of a command that reads the panes of a server which a daemon may be watching."""

from typing import Any

from transcript import Policy, TranscriptError, load_policy
from transcript.config import SAFEGUARDS
from transcript.watch import status_file

DEFAULT = "paced"


def daemons(socket: str) -> Policy | None:
    status = status_file.first_posted(socket)
    try:
        return Policy.model_validate(status["policy"]) if status else None
    except ValueError:
        raise TranscriptError("`transcript watch` is of another release; restart it") from None


def chosen(daemon: Policy | None, source: str | None = None) -> Policy:
    """The daemon's, unless another is named."""
    return daemon if daemon and not source else beside(daemon, source or DEFAULT)


def beside(daemon: Policy | None, source: str, extends: str = DEFAULT, **flags: Any) -> Policy:
    """That policy, with all that the daemon's keeps private."""
    own = load_policy(source, extends=extends, **flags)
    keys = (key for key in SAFEGUARDS if daemon and (own.redact or key != "redact_patterns"))
    both = {key: tuple(dict.fromkeys(getattr(own, key) + getattr(daemon, key))) for key in keys}
    return own.model_copy(update=both)
