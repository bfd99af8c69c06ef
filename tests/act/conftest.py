import pytest

from transcript.act import control


@pytest.fixture(autouse=True)
def quick_looks(monkeypatch):
    """A look runs tmux twice, so looks still slow down on a loaded machine. No deadline changes."""
    monkeypatch.setattr(control, "LOOK_EVERY_S", 0.02)
