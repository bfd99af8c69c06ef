import click

from transcript.paths import shipped

_SNIPPETS = {"bash": "bash.sh", "zsh": "zsh.zsh", "fish": "fish.fish", "pi": "pi.ts"}


@click.command("integrate")
@click.argument("name", type=click.Choice(list(_SNIPPETS), case_sensitive=False))
def command(name: str) -> None:
    """Print a snippet that makes a shell or an agent report what it is doing. It edits no file.

    \b
    transcript integrate bash >> ~/.bashrc
    transcript integrate zsh >> ~/.zshrc
    transcript integrate fish > ~/.config/fish/conf.d/transcript.fish
    transcript integrate pi > ~/.pi/agent/extensions/transcript.ts
    """
    click.echo((shipped("integrations") / _SNIPPETS[name]).read_text(encoding="utf-8"), nl=False)
