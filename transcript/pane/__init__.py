"""The pane: what it is doing, what is news, and when a call is due."""
