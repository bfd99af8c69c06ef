"""The whole policy: the keys of every layer, the daemon's own, and how they must agree."""

from typing import Annotated, Self

from pydantic import AfterValidator, model_validator

from transcript.keys import Amount, Count, CountOrZero, OneOrMore, Seconds, SecondsOrZero
from transcript.pane.settings import PaneSettings


def _parts(texts: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(part.strip() for text in texts for part in text.split(","))


def _with_parts(texts: tuple[str, ...]) -> tuple[str, ...]:
    """A comma may stand between patterns, or in a name. Either way, what was meant is excluded."""
    return tuple(dict.fromkeys(texts + _parts(texts)))


def _one_word_each(texts: tuple[str, ...]) -> tuple[str, ...]:
    parts = _parts(texts)
    if any(" " in part for part in parts):
        raise ValueError("tmux names a command by one word; put commas between several")
    return parts


class Policy(PaneSettings):
    """Every threshold. Get one from `load_policy`."""

    exclude_sessions: Annotated[tuple[str, ...], OneOrMore, AfterValidator(_with_parts)]
    exclude_commands: Annotated[tuple[str, ...], OneOrMore, AfterValidator(_one_word_each)]
    poll_s: Seconds
    scrollback_lines: CountOrZero
    concurrency: Count
    stall_s: Seconds
    notice_miss_usd: Amount
    summaries: bool
    summary_lines: Count
    summary_after_s: SecondsOrZero
    summary_gap_s: SecondsOrZero
    summary_every_s: Seconds

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.explicit_renew_s >= self.explicit_ttl_s:
            raise ValueError("explicit_renew_s: lower it below explicit_ttl_s")
        if self.backoff_s > self.max_backoff_s:
            raise ValueError("backoff_s: lower it to max_backoff_s or less")
        if self.context_tokens and (self.max_output_tokens or 0) >= self.context_tokens:
            raise ValueError("max_output_tokens: lower it below context_tokens")
        if self.redact_patterns and not self.redact:
            raise ValueError("redact_patterns: they need `redact: true`")
        if self.verbatim and self.history:
            raise ValueError("verbatim: a call sends one text and no history; set `history: false`")
        if self.verbatim and self.whole_frames > 1:
            raise ValueError("verbatim: a call sends one text; remove `whole_frames`")
        if self.verbatim and self.redact:
            raise ValueError("verbatim: redaction would change the text; set `redact: false`")
        return self
