"""The daemon: it watches panes, and reports what they do. It never sends a key."""
