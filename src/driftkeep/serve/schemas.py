"""What the HTTP interface takes and gives. Times are seconds into the recording."""

from typing import Annotated, Any

from pydantic import BaseModel, Field

Name = Annotated[str, Field(min_length=1, max_length=200)]
Seconds = Annotated[float, Field(allow_inf_nan=False, ge=-1e9, le=1e9)]


class Problem(BaseModel):
    detail: str


class Label(BaseModel):
    start: Seconds
    end: Seconds
    label: Name


class Labelling(BaseModel):
    label: Name | None = Field(description="The activity that begins now, or null to stop.")


class Renaming(BaseModel):
    old: Name
    new: Name
    subject: Name | None = Field(
        default=None, description="Whom it holds for from now on; else everyone."
    )


class Acting(BaseModel):
    activity: Name


class ClassChange(BaseModel):
    """The share of an activity's labelled time that is answered rightly."""

    label: str
    before: float
    after: float


class Gain(BaseModel):
    """`before` and `after` are the shares of all labelled time that are answered rightly."""

    changed_seconds: float
    before: float | None = None
    after: float | None = None
    gained: list[ClassChange]
    lost: list[ClassChange]


class Step(BaseModel):
    """An edit that is saved in the model. Its `gain` follows once all is answered anew."""

    id: int
    text: str
    recording: int | None = None
    span: Label | None = None
    gain: Gain | None = None
    question: Renaming | None = Field(
        default=None, description="Post it to /api/rename to say yes."
    )
    notes: list[str] = []


class Answer(BaseModel):
    number: int
    start: float
    end: float
    predicted: str
    confidence: float


class Recording(BaseModel):
    id: int
    subject: str
    name: str
    duration: float
    channels: list[str]
    origin: str | None = Field(description="What the local clock showed at time 0.")
    unlearned_labels: bool
    live: bool
    silent_seconds: float | None = None
    latest: Answer | None = None
    labelling: Label | None = None


class Suggestion(BaseModel):
    recording: int
    start: float
    end: float
    predicted: str
    reason: str


class Demo(BaseModel):
    activity: str
    activities: list[str]


class State(BaseModel):
    """`version` rises with each edit, and `answered` is the one that all answers have reached."""

    model: str
    version: int
    answered: int
    busy: bool = Field(description="Whether the recordings are being answered anew.")
    reviews: int = Field(description="Rises each time that is done.")
    failure: str | None
    activities: list[str]
    recordings: list[Recording]
    suggestions: list[Suggestion]
    steps: list[Step]
    can_undo: bool
    demo: Demo | None


class Event(BaseModel):
    kind: str
    subject: str
    recording: str
    time: float
    sentence: str
    evidence: dict[str, Any]


class Signal(BaseModel):
    """For each channel, the least and the greatest value around each time. Null is a gap."""

    time: list[float | None]
    low: dict[str, list[float | None]]
    high: dict[str, list[float | None]]


class Timeline(BaseModel):
    """Unless it is `exact`, it rests on a sample of the windows, or on an earlier model."""

    exact: bool
    bouts: list[tuple[float, float, str, float]] = Field(
        description="start, end, answer, confidence"
    )
    confidence: list[tuple[float, float, float]] = Field(description="start, end, confidence")
    labels: list[tuple[float, float, str, bool]] = Field(description="start, end, label, learned")
    events: list[Event]


class Opened(BaseModel):
    recordings: list[int]
    notes: list[str]


class Pushed(BaseModel):
    """`recordings` is empty for the first two seconds, which show the rate and the units."""

    recordings: list[int] = []
    answers: list[Answer] = []
    events: list[Event] = []
    learned: list[Label] = Field(default=[], description="Labels that are now saved in the model.")
    problems: list[str] = []
