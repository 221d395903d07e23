"""`clarify-env rescore`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from clarify_env.cli import options
from clarify_env.cli.output import print_json, progress, stdout
from clarify_env.settings import RESCORABLE
from clarify_env.terminal import inert


@options.with_settings(RESCORABLE, show_defaults=False)
def rescore(
    folder: Annotated[Path, typer.Argument(metavar="RUN", help="A run folder. It is not changed.")],
    out: Annotated[Path | None, typer.Option(help="Save the result as a new run folder.")] = None,
    as_json: options.JsonOption = False,
    **changes: Any,
) -> None:
    """Recompute a run's rewards under other settings, with no model. Unset ones stay as the run had them."""
    from clarify_env.runs import rescore as rescoring
    from clarify_env.runs.reader import Run
    from clarify_env.runs.summary import summarise
    from clarify_env.view.summary import summary_table

    run = Run(folder)
    settings = rescoring.rescored_settings(run, **changes)
    episodes = []
    with progress("Rescoring") as update:
        for episode in rescoring.rescore(run, settings):
            episodes.append(episode)
            update(len(episodes), len(run.episodes))
    if out:
        rescoring.save_rescored(run, settings, episodes, out)

    summaries = {"stored": summarise(run.episodes), "rescored": summarise(episodes)}
    changed = sum(old.reward != new.reward for old, new in zip(run.episodes, episodes, strict=True))
    short = sum(rescoring.lacks_turns(episode, settings) for episode in episodes)
    if as_json:
        print_json({**summaries, "changed_rewards": changed, "lacking_turns": short, "settings": settings})
        return
    stdout.print(summary_table(summaries))
    stdout.print(f"{changed} of {len(episodes)} rewards changed.")
    if short:
        stdout.print(
            f"{short} episode(s) stopped on a turn that no longer qualifies. Their agent would have tried "
            "again, so the rescored rate is a lower bound; the first-turn rate is not affected."
        )
    if out:
        stdout.print(inert(f"Saved in {out}"), soft_wrap=True)
