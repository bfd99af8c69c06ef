"""What the commands that call a model share: the quote, and an ending that books the calls."""

import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from transcript.cli.output import usd
from transcript.lab.evaluate import LIFT_BUDGET, Candidate, Quote, quote


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """Being terminated unwinds as Ctrl-C does, so that a call in flight reaches the ledger."""
    endings = (signal.SIGTERM, signal.SIGHUP)
    heard = [each for each in endings if signal.getsignal(each) is not signal.SIG_IGN]  # nohup

    def end(number: int, _frame: object) -> None:
        for each in heard:  # a closing terminal sends several, and the booking must finish
            signal.signal(each, lambda *_: None)
        raise SystemExit(128 + number)

    before = {each: signal.signal(each, end) for each in heard}
    try:
        yield
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)


def what_it_costs(candidates: Sequence[Candidate]) -> str:
    quotes = list(map(quote, candidates))
    likely, most = (_in_words(each) for each in zip(*quotes, strict=True))
    lines = [f"This makes {likely} if no cache hits."]
    if most != likely:
        lines.append(f"A model that keeps contradicting the rules would get {most}.")
    if not candidates[0].run.task.can_be_simulated:
        lines.append("The size of your replies, and so the price, needs --from-rules.")
    for candidate, (_, highest) in zip(candidates, quotes, strict=True):
        budget = candidate.run.policy.daily_budget_usd
        if budget is not None and candidate.rates and (highest.usd is None or highest.usd > budget):
            lines.append(
                f"{candidate.name} stops if it spends ${budget:g}; to go on, {LIFT_BUDGET}."
            )
    return " ".join(lines)


def _in_words(quotes: Sequence[Quote]) -> str:
    prices = [each.usd for each in quotes]
    cost = "an unknown price" if None in prices else f"about {usd(sum(filter(None, prices)))}"
    return f"about {sum(each.calls for each in quotes):,} calls, at {cost}"
