"""Redaction. A secret is known by its shape, by the name before it, or by looking random.

`patterns` lists the shapes and names, `tools.txt` the flags of common tools, and `words` tells keys
and passwords from language. `line` applies them to one line, trying only the rules that `keywords`
picks. `blocks` reads the rows under a heading, `commands` a command over several rows, and `rows`
follows a secret through a pane.
Every pattern is bounded or anchored, so that the time taken grows only with the text's length.

gitleaks and detect-secrets divide the work in the same way. Neither is called here: the first is a
separate program, and the second missed most of the short passwords that people choose.
"""

from transcript.screen.redact.line import redact
from transcript.screen.redact.rows import PaneRedactor, redact_across_lines

__all__ = ["PaneRedactor", "redact", "redact_across_lines"]
