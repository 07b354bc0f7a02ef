"""Serving the sandbox to browsers on this machine that have its key, and to nobody else.

The caller's thread runs the simulation, so that Ctrl-C reaches it. A second thread talks to the tabs, and hands the
first one job at a time from each.
"""

import asyncio
import errno
import logging
import os
import queue
import re
import secrets
import socket
import tempfile
import threading
import webbrowser
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from importlib import resources
from pathlib import Path
from typing import Any, Self, TypeVar
from urllib.parse import parse_qs

from websockets import http11
from websockets.asyncio.server import ServerConnection, serve
from websockets.datastructures import Headers
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response

from orbway.base import _checks
from orbway.base._errors import FileAccessError, OrbwayError
from orbway.base._messages import keyword
from orbway.formats._json import to_json
from orbway.viewer._protocol import parse_command
from orbway.viewer._sandbox import Sandbox, Tab

_T = TypeVar("_T")

_LOOPBACK = "127.0.0.1"
# Any port will do, because a tunnel may bring the page to another.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d{1,5})?", re.IGNORECASE)
_MOST_TABS = 8
_LARGEST_MESSAGE = 2**20
"""Past this a message isn't even read: the connection is closed with an error."""
_LONGEST_HEADER = 2**20
"""A browser sends along the cookies of every program that has served it on 127.0.0.1."""
_NO_KEY = b"This address lacks the sandbox's key. Open the one that `orbway view` printed: it is new at each start.\n"
_FRAME_SECONDS = 1 / 30
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_SAFETY = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
    "Connection": "close",
}

_log = logging.getLogger("orbway.viewer")
# Browsers open connections that they never use, and the library would report each as a failed handshake.
_connection_log = logging.Logger("orbway.viewer.connections", logging.CRITICAL)


def _page_files() -> dict[str, tuple[str, bytes]]:
    """Everything that can be asked for, read once. No part of a request ever names a file."""
    files = {
        f"/{file.name}": (kind, file.read_bytes())
        for file in resources.files("orbway.viewer").joinpath("page").iterdir()
        if (kind := _TYPES.get(file.name.rpartition(".")[2]))
    }
    return files | {"/": files["/index.html"]}


def _response(status: HTTPStatus, kind: str, body: bytes) -> Response:
    headers = Headers({"Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(body)), **_SAFETY})
    return Response(status.value, status.phrase, headers, body)


class Server:
    """Holds a port from the start, so that a taken one is reported before a world is loaded. Port 0 is any free one."""

    def __init__(self, port: int) -> None:
        port = _checks.whole("port", port, 0, 65535)
        try:
            self._socket = socket.create_server((_LOOPBACK, port))
        except OSError as error:
            reason = "another program is using it" if error.errno == errno.EADDRINUSE else os.strerror(error.errno or 0)
            raise FileAccessError(
                f"Port {port} can't be opened: {reason}. Choose another with " + keyword("port") + "."
            ) from None
        # It stays in the address, since a cookie would also go to every other port.
        self._key = secrets.token_hex(16)
        self.url = f"http://{_LOOPBACK}:{self._socket.getsockname()[1]}/?key={self._key}"
        self._launcher: Path | None = None
        self._files = _page_files()
        self._jobs: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = queue.SimpleQueue()
        self._stopped: Future[None] = Future()
        self._tabs = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()
        self._remove_launcher()

    def open_browser(self) -> None:
        """Anyone can read a browser's command line, so that names a private file which leads on to the address."""
        # A browser that is packaged as a snap sees only the home folder.
        home = os.path.expanduser("~")
        file, name = tempfile.mkstemp(".html", "orbway-view-", home if os.access(home, os.W_OK) else None)
        self._launcher = Path(name)
        with open(file, "w", encoding="ascii") as page:
            page.write(f'<!doctype html><meta http-equiv="refresh" content="0; url={self.url}">')
        # A browser that runs in the terminal would otherwise hold up the server.
        threading.Thread(target=webbrowser.open, args=[self._launcher.as_uri()], daemon=True).start()

    def _remove_launcher(self) -> None:
        if self._launcher:
            self._launcher.unlink(missing_ok=True)

    def run(self, sandbox: Sandbox) -> None:
        """Simulate and serve until `stop` or Ctrl-C."""
        network = threading.Thread(target=lambda: asyncio.run(self._serve(sandbox)), name="orbway-view", daemon=True)
        network.start()
        try:
            while not self._stopped.done():
                self._do_jobs(wait=sandbox.advance())
        finally:
            self.stop()
            network.join(2)
            sandbox.close()

    def stop(self) -> None:
        if not self._stopped.done():
            self._stopped.set_result(None)

    def submit(self, job: Callable[[], _T]) -> Future[_T]:
        """Have the simulation's thread run `job` between ticks."""
        outcome: Future[_T] = Future()
        self._jobs.put((job, outcome))
        return outcome

    def _do_jobs(self, wait: float) -> None:
        with suppress(queue.Empty):
            for index in range(2 * _MOST_TABS):
                job, outcome = self._jobs.get(timeout=0.001 if index else wait)
                if outcome.set_running_or_notify_cancel():
                    try:
                        outcome.set_result(job())
                    except Exception as error:
                        outcome.set_exception(error)

    async def _ask(self, job: Callable[[], _T]) -> _T:
        return await asyncio.wrap_future(self.submit(job))

    async def _serve(self, sandbox: Sandbox) -> None:
        http11.MAX_LINE_LENGTH = max(http11.MAX_LINE_LENGTH, _LONGEST_HEADER)
        server = await serve(
            partial(self._attend, sandbox),
            sock=self._socket,
            process_request=self._screen,
            compression=None,
            max_size=_LARGEST_MESSAGE,
            max_queue=8,
            close_timeout=0.5,
            ping_timeout=60,
            server_header=None,
            logger=_connection_log,
        )
        await asyncio.wrap_future(self._stopped)
        server.close()
        # Whatever still waits for the simulation's thread after this is cancelled.
        with suppress(TimeoutError):
            await asyncio.wait_for(server.wait_closed(), 0.6)

    def _screen(self, _connection: ServerConnection, request: Request) -> Response | None:
        """Answer a request for a file, refuse a foreign one, or let a websocket through."""
        hosts, origins = request.headers.get_all("Host"), request.headers.get_all("Origin")
        path, _, query = request.path.partition("?")
        # Checking the Host defeats a foreign name that resolves to this machine.
        if len(hosts) != 1 or not _OWN_HOST.fullmatch(hosts[0]):
            return _response(HTTPStatus.FORBIDDEN, "text/plain", b"Open the address that `orbway view` printed.\n")
        if (origins or path == "/socket") and origins != [f"http://{hosts[0]}"]:
            return _response(HTTPStatus.FORBIDDEN, "text/plain", b"Only the sandbox's own page may use it.\n")
        # The page's other files are the same for everyone.
        if path in ("/", "/index.html", "/socket") and not self._has_key(query):
            return _response(HTTPStatus.FORBIDDEN, "text/plain", _NO_KEY)
        if path in self._files:
            return _response(HTTPStatus.OK, *self._files[path])
        return None if path == "/socket" else _response(HTTPStatus.NOT_FOUND, "text/plain", b"No such page.\n")

    def _has_key(self, query: str) -> bool:
        return secrets.compare_digest(ascii(parse_qs(query).get("key")), ascii([self._key]))

    async def _attend(self, sandbox: Sandbox, connection: ServerConnection) -> None:
        if self._tabs >= _MOST_TABS:
            await connection.close(1013, f"The sandbox is already open in {_MOST_TABS} tabs.")
            return
        self._tabs += 1
        self._remove_launcher()
        tab = None
        try:
            tab, first_frame = await self._ask(sandbox.open_tab)
            await connection.send(first_frame)
            wanted = asyncio.Event()
            async with asyncio.TaskGroup() as tasks:
                frames = tasks.create_task(self._send_frames(sandbox, tab, connection, wanted))
                async for message in connection:
                    if answer := await self._answer(sandbox, tab, message, wanted):
                        await connection.send(to_json(answer))
                frames.cancel()
        except* ConnectionClosed:
            pass
        except* Exception:
            _log.exception("The sandbox dropped a tab.")
        finally:
            self._tabs -= 1
            if tab:
                self.submit(tab.follow.let_go)

    async def _answer(
        self, sandbox: Sandbox, tab: Tab, message: str | bytes, wanted: asyncio.Event
    ) -> dict[str, Any] | None:
        name = None
        try:
            name, fields = parse_command(message)
            if name == "next":
                wanted.set()
                return None
            return {"done": name} | (await self._ask(partial(sandbox.obey, tab, name, fields)) or {})
        except OrbwayError as error:
            return {"error": str(error), "done": name}

    async def _send_frames(
        self, sandbox: Sandbox, tab: Tab, connection: ServerConnection, wanted: asyncio.Event
    ) -> None:
        while await wanted.wait():
            if frame := await self._ask(partial(sandbox.frame_for, tab)):
                wanted.clear()
                await connection.send(frame)
            await asyncio.sleep(_FRAME_SECONDS)
