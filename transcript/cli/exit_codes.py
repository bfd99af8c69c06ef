"""Failing with an exit code that a script can tell from the others."""

import click


class ExitError(click.ClickException):
    def __init__(self, exit_code: int, message: str) -> None:
        super().__init__(message)
        self.exit_code = exit_code  # type: ignore[misc]  # click reads it from the instance
