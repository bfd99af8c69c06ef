"""What a user is told before a run on recordings spends money."""

from collections.abc import Sequence

from transcript.cli.output import usd
from transcript.lab.evaluate import LIFT_BUDGET, Candidate, Quote, quote


def what_it_costs(candidates: Sequence[Candidate]) -> str:
    quotes = list(map(quote, candidates))
    likely, most = (_in_words(each) for each in zip(*quotes, strict=True))
    lines = [f"This makes {likely}."]
    if most != likely:
        lines.append(f"A model that keeps contradicting the rules would get {most}.")
    if not candidates[0].run.task.can_be_simulated:
        lines.append("Pass --from-rules to get a price, which depends on your replies' size.")
    for candidate, (_, highest) in zip(candidates, quotes, strict=True):
        budget = candidate.run.policy.daily_budget_usd
        if budget is not None and candidate.rates and (highest.usd is None or highest.usd > budget):
            lines.append(
                f"The run {candidate.name!r} stops at ${budget:g}; to go on, {LIFT_BUDGET}."
            )
    return " ".join(lines)


def _in_words(quotes: Sequence[Quote]) -> str:
    prices = [each.usd for each in quotes]
    known = f"about {usd(sum(filter(None, prices)))} if no cache hits"
    cost = "an unknown price" if None in prices else known
    return f"about {sum(each.calls for each in quotes):,} calls, at {cost}"
