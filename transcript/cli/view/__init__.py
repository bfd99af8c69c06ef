"""Showing a status. `app` is the interactive view; Textual is loaded only with it."""
