"""Acting on a pane for the user: jumping to it, answering it and prompting it."""
