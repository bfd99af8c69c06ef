"""The kinds of value that a policy's keys take.

Each layer declares the keys that it reads, and `Policy` inherits them all. Their values and
meanings are in `policies/hybrid.yaml`.
"""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field


class Keys(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,  # only the last subclass is ever validated
    )


def _not_a_flag(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("should be a number, not true or false")
    return value


Number = BeforeValidator(_not_a_flag)
OneOrMore = BeforeValidator(lambda v: [v] if isinstance(v, str) else () if v is None else v)
AnyCase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)

Count = Annotated[int, Field(ge=1, le=1_000_000), Number]
CountOrZero = Annotated[int, Field(ge=0, le=1_000_000), Number]
Seconds = Annotated[float, Field(gt=0, le=604_800), Number]
SecondsOrZero = Annotated[float, Field(ge=0, le=604_800), Number]
Share = Annotated[float, Field(ge=0, le=1), Number]
Amount = Annotated[float, Field(ge=0), Number]
Tokens = Annotated[int, Field(ge=1000, le=2_000_000), Number]
