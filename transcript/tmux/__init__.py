"""Talking to tmux, and to its panes' terminals."""
