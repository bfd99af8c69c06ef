"""Redaction. A secret is known by its shape, by the name before it, or by looking random.

`patterns` lists the shapes and names, and `words` tells random text from language. `line` applies
both to one line, `blocks` to the rows under a heading, and `rows` follows a secret through a pane.
Every pattern is bounded or anchored, so that the time taken grows only with the text's length.
"""

from transcript.screen.redact.line import redact
from transcript.screen.redact.rows import PaneRedactor, redact_across_lines

__all__ = ["PaneRedactor", "redact", "redact_across_lines"]
