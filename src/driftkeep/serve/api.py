"""The routes. Each checks its input, calls the desk and returns plain data."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.security import APIKeyQuery, HTTPBearer

from driftkeep.errors import InputError
from driftkeep.io import read
from driftkeep.serve import demo, schemas, views
from driftkeep.serve.desk import Desk
from driftkeep.serve.item import Item
from driftkeep.serve.phones import Phones, answer
from driftkeep.serve.reviewer import Reviewer
from driftkeep.serve.spans import Span

_FOR_FILES_ONLY = {"labels", "label", "label_from", "subject_from", "tier", "overlap"}
_SHOWN_STEPS = 30


@dataclass
class Service:
    """All that the routes work on. `reading` has the flags that hold for any later data."""

    desk: Desk
    reviewer: Reviewer
    phones: Phones
    reading: Mapping[str, Any]
    wearer: demo.Wearer | None


@contextmanager
def running(
    desk: Desk, reading: Mapping[str, Any], keep: Path | None = None, simulate: bool = False
) -> Iterator[Service]:
    reading = {name: value for name, value in reading.items() if name not in _FOR_FILES_ONLY}
    with ExitStack() as stack:
        stack.callback((reviewer := Reviewer(desk)).close)
        stack.callback((phones := Phones(desk, reading, keep)).close)
        if wearer := demo.Wearer(phones) if simulate else None:
            stack.callback(wearer.close)
        yield Service(desk, reviewer, phones, reading, wearer)


async def _service(request: Request) -> Service:
    return request.app.state.service


Served = Annotated[Service, Depends(_service)]


async def _item(served: Served, recording: int) -> Item:
    if recording not in served.desk.items:
        raise HTTPException(404, f"there is no recording {recording}; /api/state lists them")
    return served.desk.items[recording]


Open = Annotated[Item, Depends(_item)]


async def _screen(
    item: Open,
    start: schemas.Seconds = 0,
    end: schemas.Seconds | None = None,
    points: Annotated[int, Query(ge=1, le=10_000, description="The width to thin it to.")] = 1000,
) -> tuple[float, float, int]:
    end = item.signal.duration + 1e-3 if end is None else end
    if end < start + 1e-4:
        raise InputError("the end must come after the start")
    return start, end, points


Screen = Annotated[tuple[float, float, int], Depends(_screen)]
Subject = Annotated[schemas.Name | None, Query(description="Whose data it is.")]


def _raw(*kinds: str) -> dict[str, Any]:
    content = {kind: {"schema": {"type": "string"}} for kind in kinds}
    return {"requestBody": {"required": True, "content": content}}


# The guard checks the token. These two only describe it.
_TOKEN = [
    Depends(HTTPBearer(auto_error=False)),
    Depends(APIKeyQuery(name="token", auto_error=False)),
]
router = APIRouter(
    prefix="/api",
    dependencies=_TOKEN,
    responses={"4XX": {"model": schemas.Problem, "description": "Refused, with the cause."}},
)


@router.get("/state")
def state(served: Served) -> schemas.State:
    """The activities, the recordings with each stream's present answer, suggestions and steps."""
    desk, reviewer, wearer = served.desk, served.reviewer, served.wearer
    return schemas.State(
        model=desk.path.name,
        busy=reviewer.is_busy,
        reviews=reviewer.reviews,
        answered=reviewer.version,
        version=desk.version,
        failure=reviewer.failure,
        activities=desk.activities,
        recordings=[views.recording(item) for item in desk.items.values()],
        suggestions=reviewer.suggestions,
        steps=desk.steps[-_SHOWN_STEPS:],
        can_undo=desk.can_undo,
        demo=schemas.Demo(activity=wearer.activity, activities=demo.ACTIVITIES) if wearer else None,
    )


@router.post("/samples", openapi_extra=_raw("text/csv", "application/json"))
async def push_samples(served: Served, request: Request, subject: Subject = None) -> schemas.Pushed:
    """Push whole lines of CSV or JSON, or a message of Sensor Logger, and get the new answers."""
    return await run_in_threadpool(served.phones.push, await request.body(), subject)


@router.post("/files", openapi_extra=_raw("application/octet-stream"))
async def open_file(
    served: Served, request: Request, name: schemas.Name, subject: Subject = None
) -> schemas.Opened:
    """Open the recordings in the file that is the body. `name` is its name, with no folder."""
    if not name.isprintable() or set(name) & set("/\\:") or not name.strip(". "):
        raise InputError(f"{name!r} is not a plain file name")
    with TemporaryDirectory() as folder:
        try:
            with (path := Path(folder, name)).open("xb") as file:
                async for part in request.stream():
                    file.write(part)
            reading = {**served.reading, **({"subject": subject} if subject else {})}
            data = await run_in_threadpool(read, path, **reading)
            items = await run_in_threadpool(served.desk.open, data)
        except (InputError, OSError) as error:
            raise InputError(_without(folder, str(error))) from None
    notes = [_without(folder, note) for note in data.notes]
    return schemas.Opened(recordings=[item.id for item in items], notes=notes)


def _without(folder: str, text: str) -> str:
    return text.replace(str(Path(folder, "_"))[:-1], "")


@router.get("/recordings/{recording}/signal")
def signal(item: Open, screen: Screen) -> schemas.Signal:
    """The first nine channels between two times, thinned for a plot."""
    return views.signal(item, *screen)


@router.get("/recordings/{recording}/timeline")
def timeline(served: Served, item: Open, screen: Screen) -> schemas.Timeline:
    """The answers, their confidence, the labels and the events between two times."""
    found = views.timeline(served.reviewer, item, *screen)
    found.events = views.events(served.desk, served.phones, item)
    return found


@router.get("/recordings/{recording}/answers")
def answers(served: Served, item: Open, after: int = 0) -> list[schemas.Answer]:
    """A stream's answers whose `number` is above `after`, as far back as the last 3,000."""
    with served.desk.model.lock:
        numbered = list(enumerate(item.windows, item.count - len(item.windows) + 1))
    return [answer(number, window) for number, window in numbered if number > after]


@router.post("/recordings/{recording}/labels")
def give_label(served: Served, item: Open, span: schemas.Label) -> schemas.Step:
    """Learn a stretch, in place of any label that it had. It is on the disk when this returns."""
    return served.desk.label(item, Span(span.start, span.end, span.label))


@router.post("/recordings/{recording}/labelling")
def start_or_stop(served: Served, item: Open, now: schemas.Labelling) -> schemas.Step | None:
    """Start a label on a stream. Any that was running ends, and is saved when this returns."""
    return served.phones.start_label(item, now.label)


@router.post("/recordings/{recording}/learn")
def learn_given_labels(served: Served, item: Open) -> schemas.Step:
    """Learn the labels that came with the file."""
    return served.desk.learn_given(item)


@router.get("/labels.csv", response_class=Response)
def download_labels(served: Served) -> Response:
    """All labels of the open recordings, as the table that `learn --labels` reads."""
    headers = {"Content-Disposition": 'attachment; filename="labels.csv"'}
    return Response(views.labels_csv(served.desk), headers=headers, media_type="text/csv")


@router.get("/events")
def events(served: Served) -> list[schemas.Event]:
    """What was noticed while learning, in the open recordings, and in the streams."""
    return views.events(served.desk, served.phones)


@router.post("/rename")
def rename(served: Served, renaming: schemas.Renaming) -> schemas.Step:
    """Give an activity another name, as `driftkeep rename` does."""
    return served.desk.rename(renaming.old, renaming.new, renaming.subject)


@router.post("/keep-both", status_code=204)
def keep_both(served: Served, question: schemas.Renaming) -> None:
    """Say no to a step's question: the new activity is not the old one under another name."""
    served.desk.dismiss_questions(question.new)


@router.post("/undo")
def undo(served: Served) -> schemas.Step:
    """Take the last step back."""
    return served.desk.undo()


@router.post("/demo", status_code=204)
def direct_the_wearer(served: Served, acting: schemas.Acting) -> None:
    """Tell the simulated wearer of `--demo` what to do."""
    if not served.wearer:
        raise HTTPException(404, "there is no simulated wearer; start the server with --demo")
    served.wearer.do(acting.activity)
