"""The engine: screens in, answers out, with each request an extension of the one before.

A provider discounts the part of a request that repeats an earlier one. So each pane has one
conversation with the model that only grows, and the engine drops it when that is cheaper.

    engine = Engine(database, provider, limits, prompt)     # shared by all panes
    transcript = Transcript(engine, "%3")                   # one for each pane
    transcript.resume()                                     # take up what is stored
    transcript.add(screen)                                  # as often as you like; no I/O
    call = transcript.ask(at, "why")                        # call.outcome: an answer or an error

The engine never decides when to ask, and does not interpret a screen.

Turns and epochs
----------------
A *turn* is one message with its reply. An *epoch* is one conversation: the turns between two
resets. Every request has the system prompt, then the epoch's turns exactly as they are stored, and
then one new message. The first message of an epoch is a *keyframe*, and the others are *deltas*:

    @keyframe make                          @delta make
    @last running: Building the parser      @scrolled
    @event Fetched the sources.             cc -c arena.c
    @note Name the file.                    @screen
    @screen                                 @same 5-24
    ...the whole screen...                  ...what is new, and the last lines in full...

`@last` and `@event` are all that a keyframe carries over from the epoch before. Nothing is
summarized, so a reset costs no extra call. `@scrolled` has the lines that were added and have since
left the screen. So every line is sent at least once, unless a marker says that it was cut. `@same`
points into the last screen sent. A delta in which nearly all is new has the whole screen, and is
headed `@keyframe` too.

One call
--------
`Transcript.ask`, in transcript.py, does four things:

1. Load the open epoch from the store (epoch.py). Memory holds only what is unsent (unsent.py).
2. Plan (plan.py). The table in machine.py says whether the call extends the epoch or opens a new
   one, and drafts.py writes the message.
3. Ask the model (model.py), within the budget and the pause that all panes share (breaker.py),
   with retries, and with the system prompt in an explicit cache if there is one (prompt_cache.py).
4. Commit the turn, its reply and its ledger row in one transaction. A call that fails reaches the
   ledger too, but adds no turn, and its lines stay unsent.

When an epoch ends
------------------
A pane is *warm* for `idle_s` after an answer, and its calls then extend the epoch. After that it is
*cold*: the provider has dropped its cache, so the next call opens a new epoch. A call that drops a
history on purpose is *compacting*. The two usual reasons are:

- The cap (cap.py). One more turn might take the request past `cap_tokens`. This always applies.
- Cost (cost_rule.py). With `adaptive`, and once the epoch has `min_turns`: one more turn would
  raise the epoch's average cost per call, at the hit rate that has been measured (hit_rates.py).

machine.py lists the rarer reasons, and limits.py the numbers. With `history: false`, every call
opens an epoch of one turn. With `verbatim` too, that turn is the caller's own text, unframed.
"""
