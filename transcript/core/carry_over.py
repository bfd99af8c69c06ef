"""What is kept of a verdict, for the keyframe of a later epoch."""

from pydantic import BaseModel

from transcript.screen.clean import one_line

_CHARS = 160  # for the last verdict and each event, so that a keyframe stays bounded


def events(verdict: BaseModel) -> list[str]:
    found = getattr(verdict, "events", None)
    listed = found if isinstance(found, list | tuple) else []
    return [one_line(str(event), _CHARS) for event in listed]


def gist(verdict: BaseModel) -> str:
    activity, headline = getattr(verdict, "activity", None), getattr(verdict, "headline", None)
    if activity is None or headline is None:
        return one_line(verdict.model_dump_json(exclude={"events"}), _CHARS)
    return one_line(f"{activity}: {headline}", _CHARS)
