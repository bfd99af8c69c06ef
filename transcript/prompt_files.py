"""The prompts that ship with the package."""

from transcript.paths import shipped


def shipped_prompt(name: str) -> str:
    return (shipped("prompts") / f"{name}.md").read_text(encoding="utf-8")


def with_legend(prompt: str) -> str:
    """The legend tells the model how turns are written."""
    return f"{prompt.rstrip()}\n\n{shipped_prompt('legend')}"
