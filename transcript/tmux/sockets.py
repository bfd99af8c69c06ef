"""Which server is meant. `status` imports this module, so it imports nothing that is slow."""

import os


def socket_path(named: str | None) -> str:
    """The socket that tmux itself would use."""
    folder = os.environ.get("TMUX_TMPDIR") or "/tmp"
    inside = os.environ.get("TMUX", "").partition(",")[0]
    return os.path.realpath(named or inside or f"{folder}/tmux-{os.getuid()}/default")
