# No transcript: the last three frames on each call, over an explicitly cached system prompt.
# They share their scrollback, so it is sent once.
extends: hybrid
history: false
