"""`driftkeep rename`: give an activity another name."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from driftkeep.cli import inputs
from driftkeep.cli.console import print_json, say
from driftkeep.cli.options import AsJson


def rename(
    old: Annotated[str, Argument(metavar="OLD", help="What the activity is called now.")],
    new: Annotated[str, Argument(metavar="NEW", help="A new label, or one that it has.")],
    *,
    model: Annotated[Path, Option(metavar="M", help="The model.")],
    subject: Annotated[
        str | None, Option(metavar="NAME", help="Only for this subject, and from now on.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Give an activity another name, for everyone or for one subject.

    With no subject it holds for the past too, and joins two classes for good if both exist. For a
    subject, the old meaning is kept as a context, and returns when they use the old label again.

    \b
    Examples:
      driftkeep rename wlaking walking --model me.dk
      driftkeep rename running recovery_walk --model everyone.dk --subject ann
    """
    from driftkeep.loading import load_recognizer

    with inputs.holding(model):
        loaded = load_recognizer(model, "whose classes can't be renamed")
        before = len(loaded.classes)
        loaded.rename(old, new, subject)
        loaded.save(model)
    joined = len(loaded.classes) < before
    if as_json:
        print_json({"model": str(model), "joined": joined, "classes": loaded.classes})
        return
    if subject is not None:
        say(f"For {subject}, '{old}' now means '{new}'. The old meaning is kept as a context.")
    else:
        say(f"'{old}' and '{new}' are one class now." if joined else f"'{old}' is now '{new}'.")
    say(f"Saved {model}, which knows {', '.join(loaded.classes)}.")
