"""Made-up ledger rows of every kind, mostly answered calls."""

from transcript.store.ledger_row import LedgerRow


def random_row(dice, at, pane):
    def rarely(*values, otherwise=None):
        return dice.choice(values) if dice.random() < 0.05 else otherwise

    tokens = dice.randrange(2000, 20_000)
    explicit = dice.choice([0, 1600, 1600])
    reusable = rarely(0, explicit, otherwise=dice.randrange(1600, tokens))
    reset = rarely("idle", "cap", "cost")
    sure = dice.choice(["idle", "waiting", None])
    return LedgerRow(
        at=at,
        kind=rarely("summary", "cache", "probe", "skipped", otherwise="verdict"),
        pane=pane,
        host=rarely("desktop", otherwise="laptop"),
        provider="gemini",
        model=rarely("gemini-3.1-pro", otherwise="gemini-3.1-flash-lite"),
        experiment=rarely("trial", ""),
        state=dice.choice(["cold", "compacting"]) if reset else "warm",
        reset_reason=reset,
        cause=rarely(None, otherwise=dice.choice(["dialog", "turn", "guess"])),
        rules_activity=sure,
        model_activity=sure and rarely("running", otherwise=sure),
        outcome=rarely("timeout", "invalid", otherwise="ok"),
        latency_ms=rarely(0, 4.4, 125, 135, 995, 123_456, otherwise=dice.lognormvariate(6.5, 0.5)),
        skipped=dice.randrange(5),
        held=dice.randrange(9),
        estimated=rarely(True, otherwise=False),
        input_tokens=tokens,
        cached_tokens=dice.randint(explicit, max(explicit, reusable)),
        explicit_tokens=explicit,
        written_tokens=rarely(100, otherwise=0),
        output_tokens=dice.randrange(20, 90),
        thought_tokens=rarely(40, otherwise=0),
        reusable_tokens=reusable,
        cost_usd=rarely(None, 0.0, otherwise=dice.random() / 1000),
        stateless_usd=dice.random() / 300,
        explicit_saving_usd=explicit * 2.25e-7,
        implicit_saving_usd=dice.random() / 2000,
        pacing_saving_usd=dice.random() / 100 - 0.001,
        miss=rarely("evicted", "expired"),
        rebilled_usd=rarely(0.0004, otherwise=0.0),
    )
