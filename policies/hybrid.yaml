# An append-only transcript over an explicitly cached system prompt, with a call for each change.
# Every key is here. Any other policy lists only what it changes.

# --- The keys that most people change
provider: null          # gemini, anthropic, openai, local, offline or rules; null picks one
model: null             # null is the provider's default, such as gemini-3.1-flash-lite
base_url: null          # another endpoint; with no provider named, an OpenAI-compatible server
daily_budget_usd: 30    # once a local day's calls cost this much, the rules give the verdicts; null lifts it
pacing: none            # none calls on each change; full mainly when a pane stops; lean less still
throttle_s: 60          # under pacing, a pane that keeps printing gets one call in this time
cap_tokens: 20000       # no request is larger, system prompt included; verbatim has none unless named
adaptive: true          # compact when history stops paying for itself; false runs to the cap
min_turns: 4            # an epoch gets at least this many turns before cost can end it
summaries: true         # the daemon summarizes a pane that has finished some work
retention_days: 14      # what this policy stores is removed after this long; null keeps it
redact_patterns: []     # RE2 patterns of your own, added to the parent's; what they match is redacted
exclude_sessions: []    # watch skips these tmux sessions; shell patterns, added to the parent's
exclude_commands: []    # and skips a pane while it runs one of these
agents: {}              # patterns for an agent of your own, or over a shipped one's. For example:
#  acme: {command: acme, running: '≫ Cogs', waiting: '≫ HOLD: (?P<question>.*)'}

# The rest seldom need changing.

# --- The model
context_tokens: null    # the model's context window, which lowers the cap; null asks a local server
thinking: null          # low, medium or high; null, none and minimal are the least that it allows
temperature: null       # 0 to 2; null sends none, and some models refuse any other
max_output_tokens: null # null is 512 for our own schema, and no limit for yours or with thinking
send_schema: true       # false checks each reply against the schema, but does not send the schema
events_field: events    # the list in a reply of your own that holds its events

# --- Pacing
settle_s: 1             # a stop must hold still this long before the model is asked about it
sample_s: 240           # a pane in which only numbers change gets one call in this time, paced or not
max_calls_a_minute: 40  # the limit for one pane, under pacing; force=True and notes are not held back
second_look: true       # false lets the model overrule all but told evidence, whatever its record
counters_are_changes: false # true treats a number that changes in place like any other change

# --- Failures
timeout_s: 20           # the limit for each wait on the provider; an attempt gets twice this in all
attempts: 3             # the tries that a call gets after a 5xx, a lost connection or a cut body
retry_wait_s: 0.25      # the wait before the first retry; it doubles, with jitter
backoff_s: 5            # all panes pause this long after a 429 that names no delay; it doubles
max_backoff_s: 300      # backoff_s doubles up to this, but a delay that the provider names is obeyed

# --- The transcript
history: true           # false sends whole frames and no earlier turns
whole_frames: 3         # the frames that a call without history sends; also the baseline in reports
repeat_scrollback: false # true sends each whole frame with its own copy of the scrollback
cache_retention: short  # short or long, where the provider offers the choice
idle_s: null            # a pane goes cold after this; null is the provider's cache lifetime
extend_when_cold: false # true keeps a cold pane's history, at full price
repeat_limit: 3         # reset after this many replies in a row that only repeat earlier events
failure_limit: 3        # reset after this many unusable replies in a row

# --- The explicit cache
explicit_cache: true    # false sends the system prompt with each request
explicit_ttl_s: 900     # the explicit cache's life; this much storage costs as much as making it again
explicit_renew_s: 300   # a call extends that life when less than this is left
explicit_retry_s: 300   # the prompt goes inline this long after a passing failure to make that cache

# --- Measuring the implicit cache
learn_window: 12        # a hit rate follows about this many recent calls
miss_below: 0.5         # a warm call that reuses less of the last request than this is a miss
warn_after_misses: 20   # warn once if this many warm calls have gone by without a hit

# --- What the model sees of a screen
verbatim: false         # true sends your prompt and text byte for byte, and only the settings you name
keep: []                # what cleaning leaves in: indentation, spacing, blank_lines, borders, repeats, dim, links, long_lines
redact: true            # false sends and stores the secrets on a screen

# --- Turns
bottom_lines: 7         # each delta ends with this many lines verbatim: a dialog and its footer
repaint_share: 0.8      # when this share of the screen's other lines is new, send a keyframe turn
carry_events: 3         # recent events that a new epoch is told of
max_notes: 8            # the newest notes that stay in force
backlog_lines: 1000     # unsent lines that are kept for the next call

# --- Prices
experiment: null        # a label for the ledger and Vertex billing: a-z, 0-9, _ and -
daily_unpriced_calls: 2000 # the budget of a hosted model that has no price
prices: {}              # USD per million tokens, over those of genai-prices. For example:
#  my-model: {input: 0.25, cached: 0.025, written: 0.25, output: 1.5, storage: 1.0}

# --- The daemon
poll_s: 1.5             # the daemon's time between captures
scrollback_lines: 200   # the daemon captures this many above the screen
concurrency: 8          # the daemon's calls in flight at once
stall_s: 300            # a running pane with no real change for this long is marked
notice_miss_usd: 0.0005 # `watch --misses` shows each miss that re-billed this much
summary_lines: 1000     # the scrollback that a summary reads, as far as the cap allows
summary_after_s: 0      # finished work is summarized once the pane has been left alone this long
summary_gap_s: 120      # the least time between two summaries of a pane
summary_every_s: 1800   # a pane that has changed gets a summary at least this often
