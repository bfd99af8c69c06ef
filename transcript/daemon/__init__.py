"""The daemon: watching real tmux through the public API alone."""
