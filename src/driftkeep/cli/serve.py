"""`driftkeep serve`: a local page for seeing the timeline and teaching by pointing."""

import signal
import sys
from contextlib import ExitStack, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from driftkeep.cli import inputs
from driftkeep.cli.console import flush, note, progress, say
from driftkeep.cli.options import Recalibrate
from driftkeep.cli.reading import Keywords, reading_flags
from driftkeep.errors import InputError

if TYPE_CHECKING:
    from driftkeep.serve.server import Server


@reading_flags()
def serve(
    files: Annotated[
        list[Path] | None, Argument(metavar="[FILE...]", help="Recordings to review.")
    ] = None,
    *,
    model: Annotated[
        Path | None, Option(metavar="M", help="The model to create, or to go on with.")
    ] = None,
    demo: Annotated[bool, Option("--demo", help="Try it with a simulated wearer.")] = False,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="0.0.0.0 lets a phone on your network in.")
    ] = "127.0.0.1",
    port: Annotated[
        int | None, Option(metavar="N", min=0, max=65535, help="8765, or else any that is free.")
    ] = None,
    keep_streams: Annotated[
        bool, Option("--keep-streams", help="Write pushed samples to a folder beside the model.")
    ] = False,
    recalibrate: Recalibrate = None,
    window: Annotated[float | None, Option(metavar="S", help="As for `learn`.")] = None,
    hop: Annotated[float | None, Option(metavar="S", help="As for `learn`.")] = None,
    reading: Keywords,
) -> None:
    """Start a local page, on which you see the timeline and teach the model by pointing.

    A phone can push samples to it, and be taught with buttons. Each label is saved at once.

    \b
    Examples:
      driftkeep serve --demo
      driftkeep serve april.csv --model me.dk
      driftkeep serve --model me.dk --host 0.0.0.0
    """
    if not all(map(find_spec, ("fastapi", "uvicorn", "plotly", "psutil", "segno"))):
        raise InputError("`serve` needs its extra: pip install 'driftkeep[serve]'")
    if model is None and (keep_streams or not demo):
        raise InputError("give --model, which may be a new file, or try --demo alone")
    from tempfile import TemporaryDirectory

    from driftkeep.fleet.learning import continued
    from driftkeep.live import warm_up
    from driftkeep.serve import api
    from driftkeep.serve.demo import morning
    from driftkeep.serve.desk import Desk
    from driftkeep.serve.server import Server

    with ExitStack() as stack:
        path = model or Path(stack.enter_context(TemporaryDirectory()), "demo.dk")
        settings = inputs.model_settings(None, window, hop, None, recalibrate)
        with inputs.holding(path):
            desk = Desk(continued(path, None, settings), path)
        server = Server(host, port)
        if files or demo:
            data = inputs.read_noting(files, reading) if files else morning()
            with progress("Opening", None):
                desk.open(data)
        warm_up(desk.model)
        keep = path.with_name(f"{path.name}.streams") if keep_streams else None
        service = stack.enter_context(api.running(desk, reading, keep, simulate=demo))
        # The web server hands each signal on once it has stopped. Waiting labels are saved then.
        stack.callback(signal.signal, signal.SIGTERM, signal.getsignal(signal.SIGTERM))
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            if demo:
                note("The wearer is simulated." + " Nothing is kept." * (model is None))
            _announce(server)
            server.run(service)


def _announce(server: "Server") -> None:
    note("Open this address, and keep it to yourself. Ctrl-C stops the server.")
    say(server.address)
    flush()
    if server.is_loopback:
        return
    note("This is plain HTTP, which others on the network can read: use it on a trusted one only.")
    if sys.stderr.isatty():
        import segno

        segno.make(server.address).terminal(sys.stderr, compact=True)
