# The least that is still worth a model: it sums up an agent's finished turn, and settles a guess.
# The rules alone report dialogs, failures, and the end of any other program's work.
extends: paced
pacing: lean
min_turns: 1
sample_s: 600           # whatever else has changed is sampled, which keeps the model's record
