# The default of `transcript watch`. The rules read every frame, and the model is asked only about
# a pane that has stopped, a screen that the rules are unsure of, and now and then about the rest.
extends: hybrid
pacing: full
max_calls_a_minute: 12
min_turns: 2            # calls are far apart, so deltas are large and history soon stops paying
carry_events: 2         # these are bought again at each reset
summary_after_s: 60     # someone who answers sooner than this has read the pane already
summary_gap_s: 900
summary_every_s: 3600
summary_lines: 400
