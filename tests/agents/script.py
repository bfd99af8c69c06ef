"""The words of the conversation that each agent has, which its stored screens show too."""

TWO_LINES = "Find out why the totals are wrong.\nChange nothing yet."
REPLY = "The totals are rounded twice.\n\nThe second rounding is in the report."
AFTER_COMMAND = "The file is there now."
CODE = "def total(rows):\n    return round(sum(rows), 2)"
ENDS_WITH_ERROR = "The last line of the log is this one.\n\nError: the disk is full"
QUOTES_A_STATUS = "It hung while it showed this.\n\n⠋ Working... (12s • esc to interrupt)"
DRAFT = "unfinished thought"
OPTIONS = "There are two ways.\n\n1. Round once, at the end\n2. Keep whole cents throughout"
QUESTION = "Which one do you want me to implement?"
# The prompt is long enough to be folded in the box, and each is taller than the pane. A last word
# that starts with @ opens a menu of files, in which Enter submits nothing.
LONG_PROMPT = "".join(f"Check invoice {number}.\n" for number in range(80)) + "Then tell @allow"
LONG_REPLY = "\n\n".join(f"Invoice {number} adds up." for number in range(40))
