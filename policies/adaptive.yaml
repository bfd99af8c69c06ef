# Compact as soon as history stops paying, however short the epoch is.
# Where hits are unreliable that is almost every call, and the model then sees only the screen,
# its last verdict and a few events.
extends: hybrid
min_turns: 1
carry_events: 2 # these are bought again at each reset
