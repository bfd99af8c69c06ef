"""The pane: it wraps a transcript, and decides when to ask the model and whose word stands.

    frame -> clean -> read (rules) -> step -> changes -> the log, and the result
                          |            |  ^
                  transcript.add       v  |  an answer, or a failure
                                  transcript.ask, when a call is due

All that is known of a pane is one immutable `PaneState` (state.py), which `step` moves on
(step.py). Each step ends by working out what is news (news.py) and when the next call is due
(pacing.py). result.py says whose verdict the caller gets, and pane.py does the locking and the I/O.
"""
