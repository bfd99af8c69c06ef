# Compact as soon as history stops paying, with the cap as the ceiling.
# Where hits are unreliable that is almost every call, and the model then sees only the screen,
# its last verdict and a few events. Raise min_turns to keep at least that many turns. It costs more.
extends: hybrid
adaptive: true
carry_events: 2 # these are bought again at each reset
