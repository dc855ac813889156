"""`driftkeep merge`: one model from several that learned apart."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from driftkeep.cli import inputs
from driftkeep.cli.console import print_json, progress, say
from driftkeep.cli.options import AsJson
from driftkeep.cli.telling import counted
from driftkeep.errors import InputError

if TYPE_CHECKING:
    from driftkeep.recognizer import Recognizer


def merge(
    models: Annotated[list[Path], Argument(metavar="A B...", help="Two models or more.")],
    *,
    model: Annotated[
        Path, Option("--model", "--out", metavar="M", help="A new file, or one of those merged.")
    ],
    as_json: AsJson = False,
) -> None:
    """Combine models that learned apart, with no recordings.

    \b
    Examples:
      driftkeep merge anna.dk ben.dk --model both.dk
      driftkeep merge everyone.dk cleo.dk --model everyone.dk
    """
    if len(models) < 2:
        raise InputError("name two models or more; to add A to M: driftkeep merge M A --model M")
    with inputs.holding(model):
        if model.exists() and model.resolve() not in {path.resolve() for path in models}:
            raise InputError(
                f"{model} exists, and would be overwritten; name a new file, "
                "or list it among the models to merge"
            )
        merged = _merged(models)
        merged.save(model)
    subjects = [row["subject"] for row in merged.info()["subjects"]]
    if as_json:
        print_json({"model": str(model), "subjects": subjects, "classes": merged.classes})
        return
    say(f"Merged {len(models)} models, of {counted(len(subjects), 'subject')}.")
    say(f"Saved {model}, which knows {', '.join(merged.classes) or 'no activity yet'}.")


def _merged(paths: list[Path]) -> "Recognizer":
    from driftkeep.loading import load_recognizer

    models = (load_recognizer(path, "which can't be merged") for path in paths)
    merged = next(models)
    with progress("Merging", len(paths) - 1) as advance:
        for number, (path, other) in enumerate(zip(paths[1:], models, strict=True)):
            try:
                merged.merge(other)
            except InputError as error:
                earlier = "the models before it" if number else paths[0]
                raise InputError(f"can't merge {path} with {earlier}: {error}") from error
            advance(1)
    return merged
