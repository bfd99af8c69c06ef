"""Two halves, `transcript/` and `pane/`, and the types that they share. No I/O and no clock."""
