"""The web application, with its page, and the socket that it listens on."""

import secrets
import socket
from importlib.resources import files
from ipaddress import ip_address
from pathlib import Path

import psutil
import uvicorn
from fastapi import FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse
from starlette.requests import ClientDisconnect

from driftkeep import __version__
from driftkeep.errors import InputError
from driftkeep.serve import api
from driftkeep.serve.guard import ASSETS, Guard

USUAL_PORT = 8765
_PAGE = Path(__file__).with_name("page")
_KINDS = {".js": "text/javascript", ".css": "text/css"}


def application(service: api.Service, token: str, hosts: list[str]) -> Guard:
    app = FastAPI(title="driftkeep", version=__version__, docs_url=None, redoc_url=None)
    app.state.service = service
    app.include_router(api.router)
    assets = {path.name: path for path in _PAGE.iterdir() if path.suffix in _KINDS}
    assets["plotly.min.js"] = Path(str(files("plotly") / "package_data" / "plotly.min.js"))

    @app.get("/", include_in_schema=False)
    def page() -> HTMLResponse:
        html = (_PAGE / "index.html").read_text("utf-8")
        return HTMLResponse(html.replace("{assets}", f"{ASSETS}/{token}"))

    @app.get(f"{ASSETS}/{token}/{{name}}", include_in_schema=False)
    def asset(name: str) -> FileResponse:
        if name not in assets:
            raise HTTPException(404, "there is no such file")
        return FileResponse(assets[name], media_type=_KINDS[assets[name].suffix])

    @app.exception_handler(InputError)
    def refuse(request: Request, error: InputError) -> JSONResponse:
        return JSONResponse({"detail": str(error).encode(errors="replace").decode()}, 400)

    @app.exception_handler(RequestValidationError)
    def refuse_form(request: Request, error: RequestValidationError) -> JSONResponse:
        causes = (f"{'.'.join(map(str, own['loc']))}: {own['msg']}" for own in error.errors())
        return JSONResponse({"detail": "; ".join(causes)}, 422)

    @app.exception_handler(ClientDisconnect)
    def give_up(request: Request, error: ClientDisconnect) -> JSONResponse:
        return JSONResponse({"detail": "the body was cut short"}, 400)

    return Guard(app, token, hosts)


class Server:
    """Listens from the moment it is made. With no `port`, on the usual one or else any free one."""

    def __init__(self, host: str = "127.0.0.1", port: int | None = None) -> None:
        self.token, self._host = secrets.token_urlsafe(16), host
        self._socket = _listening(host, [USUAL_PORT, 0] if port is None else [port])
        self._uvicorn: uvicorn.Server | None = None

    @property
    def is_loopback(self) -> bool:
        return ip_address(self._socket.getsockname()[0]).is_loopback

    @property
    def address(self) -> str:
        host, port = self._socket.getsockname()[:2]
        if ip_address(host).is_unspecified:
            host = _own_address()
        return f"http://{f'[{host}]' if ':' in host else host}:{port}/?token={self.token}"

    def run(self, service: api.Service) -> None:
        """Until Ctrl-C, SIGTERM or `stop`."""
        own = [] if self.is_loopback else [socket.gethostname(), f"{socket.gethostname()}.local"]
        config = uvicorn.Config(
            application(service, self.token, [self._host, *own]),
            lifespan="off",
            ws="none",
            log_level="error",
            access_log=False,  # Its lines would hold the token.
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=5,
        )
        self._uvicorn = uvicorn.Server(config)
        self._uvicorn.run([self._socket])

    def stop(self) -> None:
        if self._uvicorn:
            self._uvicorn.should_exit = True


def _listening(host: str, ports: list[int]) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for port in ports:
        try:
            listening = socket.create_server((host, port), family=family)
        except OSError as error:
            cause = error
        else:
            # Else a small answer on a kept connection waits 40 ms for the last one's receipt.
            listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return listening
    raise InputError(
        f"can't listen on {host}, port {port}: {cause.strerror}; see --host and --port"
    )


def _own_address() -> str:
    """This machine's address on its network, a home network's if it has several."""
    up = {name for name, facts in psutil.net_if_stats().items() if facts.isup}
    every = (own for name, many in psutil.net_if_addrs().items() if name in up for own in many)
    found = [ip_address(own.address) for own in every if own.family == socket.AF_INET]
    found = [own for own in found if not (own.is_loopback or own.is_link_local)]
    return min(map(str, found), key=lambda own: not own.startswith("192.168."), default="127.0.0.1")
