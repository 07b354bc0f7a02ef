"""The server's guards, tried on a server of the test's own."""

import http.client
import json
import queue
import signal
import subprocess
import sys
import webbrowser
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest
from websockets.exceptions import ConnectionClosedError, InvalidStatus
from websockets.sync.client import connect

import orbway as ow
from orbway.cli import main
from orbway.viewer._server import Server
from tests.viewer.driving import viewing


@pytest.fixture
def served(serve):
    return serve(ow.World.flat(32, 32))


def get(url, path="/", **headers):
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=60)
    try:
        connection.request("GET", f"{path}?{urlsplit(url).query}", headers=headers)
        response = connection.getresponse()
        return response.status, response.headers, response.read()
    finally:
        connection.close()


def open_socket(url, **options):
    options.setdefault("origin", f"http://{urlsplit(url).netloc}")
    return connect(url.replace("http:", "ws:").replace("/?", "/socket?"), max_size=None, **options)


def answer_to(socket, message):
    socket.send(message)
    while isinstance(answer := socket.recv(60), bytes):
        pass
    return json.loads(answer)


def keeps_ticking(served):
    tick = served.ask(lambda: served.sim.tick)
    served.wait_until(lambda: served.sim.tick > tick + 10)
    return True


def test_the_page_is_served_and_may_load_nothing_from_elsewhere(served):
    status, headers, body = get(served.url)
    assert (status, headers.get_content_type()) == (200, "text/html")
    assert b"<canvas" in body
    assert "default-src 'self'" in headers["Content-Security-Policy"]
    assert get(served.url, "/main.js", Host="localhost:1234")[1].get_content_type() == "text/javascript"


@pytest.mark.parametrize("host", ["example.test", "127.0.0.1.example.test", "localhost@example.test", ""])
def test_a_foreign_host_is_refused(served, host):
    assert get(served.url, Host=host)[0] == 403


@pytest.mark.parametrize("origin", ["http://example.test", "http://127.0.0.1:1", "null", None])
def test_a_foreign_origin_is_refused(served, origin):
    with pytest.raises(InvalidStatus, match="403"), open_socket(served.url, origin=origin):
        pass
    assert get(served.url, Origin=origin or "")[0] == 403


@pytest.mark.parametrize("query", ["", "key=", "key=0123", "key=%C3%A9%FF", "key={}0", "key={}&key=0"])
def test_without_the_key_nobody_is_let_in_or_told_it(served, query):
    address, key = served.url.split("?key=")
    url = f"{address}?{query.format(key)}"
    with pytest.raises(InvalidStatus, match="403"), open_socket(url):
        pass
    for status, headers, body in (get(url), get(url, "/index.html"), get(url, Host="example.test")):
        assert status == 403
        assert key not in f"{headers}{body}"
        assert b"`orbway view` printed" in body


def test_the_key_is_new_at_each_start_and_not_on_the_browsers_command_line(served, tmp_path, monkeypatch):
    opened = queue.SimpleQueue()
    monkeypatch.setattr(webbrowser, "open", opened.put)
    monkeypatch.setenv("HOME", str(tmp_path))
    with Server(0) as unvisited:
        assert urlsplit(unvisited.url).query != urlsplit(served.url).query
        unvisited.open_browser()
        opened.get(timeout=60)
    served.server.open_browser()
    (launcher,) = tmp_path.iterdir()
    assert opened.get(timeout=60) == launcher.as_uri()
    assert launcher.stat().st_mode & 0o077 == 0
    with open_socket(served.url) as socket:
        socket.recv(60)
    assert not launcher.exists()


def test_other_programs_cookies_are_no_hindrance(served):
    cookies = {"Cookie": "; ".join(f"notebook{number}={'x' * 4000}" for number in range(60))}
    assert get(served.url, **cookies)[0] == 200
    with open_socket(served.url, additional_headers=cookies) as socket:
        assert answer_to(socket, '{"do": "step"}') == {"done": "step"}


def test_a_steered_body_stops_when_its_tab_is_closed(served):
    def stands_still():
        before = served.sim.movers.positions
        served.sim.step(10)
        return (served.sim.movers.positions == before).all()

    with open_socket(served.url) as socket:
        answer_to(socket, '{"do": "take_body", "ray": [[1, -5, 9], [0, 0, -1]], "level": 0}')
        answer_to(socket, '{"do": "steer", "heading": [0.001, 0, 0]}')
        assert not served.ask(stands_still)
    served.wait_until(stands_still)
    assert served.sim.movers.cells[0, 0] < 31


def test_the_page_can_name_no_file(served, tmp_path):
    (tmp_path / "notes.js").write_text("private")
    for path in ("/notes.js", "/../_server.py", "/%2e%2e/_server.py", f"/{tmp_path}/notes.js"):
        assert get(served.url, path)[0] == 404
    with open_socket(served.url) as socket:
        assert "path" in answer_to(socket, '{"do": "save", "path": "chosen.orbway"}')["error"]
    assert [path.name for path in tmp_path.iterdir()] == ["notes.js"]


def test_malformed_messages_get_an_error_and_the_simulation_goes_on(served):
    hover = {"do": "hover", "ray": [[0, 0, 9], [0, 0, -1]], "level": 0, "in_air": False}
    texts = ["", "{", "[]", "[" * 2000, b"\0", "x" * 100_000, '{"do": []}', '{"do": "speed", "speed": NaN}']
    changes = [{"ray": ray} for ray in (None, "up", [[0, 0, 9], [0, 0, 0]], [[1e300] * 3] * 2, [[1], [2, 3]])]
    changes += [{"level": 7}, {"level": 0.5}, {"in_air": "yes"}, {"do": "quit"}, {"more": 1}]
    with open_socket(served.url) as socket:
        for message in [*texts, *(json.dumps(hover | change) for change in changes)]:
            assert answer_to(socket, message)["error"]
        assert answer_to(socket, json.dumps(hover))["hover"]["cell"] == [0, 0, 0]
    assert keeps_ticking(served)


def test_a_huge_message_closes_its_own_connection_alone(served):
    with open_socket(served.url) as other, open_socket(served.url) as socket:
        with pytest.raises(ConnectionClosedError, match="too big"):
            answer_to(socket, " " * (2**20 + 1))
        assert answer_to(other, '{"do": "step"}') == {"done": "step"}


def test_a_tab_that_asks_for_nothing_is_sent_nothing_and_stalls_nothing(served):
    with open_socket(served.url) as socket:
        socket.recv(60)
        socket.send('{"do": "next"}')
        socket.recv(60)
        served.ask(lambda: served.sim.water.pour((5, 5), 30.0))
        assert keeps_ticking(served)
        socket.send('{"do": "clear_route"}')
        assert json.loads(socket.recv(60)) == {"done": "clear_route"}


def test_closed_tabs_are_forgotten_and_open_ones_are_limited(served):
    for _ in range(12):
        with open_socket(served.url) as socket:
            socket.recv(60)
            socket.send('{"do": "next"}')
    served.wait_until(lambda: served.server._tabs == 0)
    with ExitStack() as stack:
        for _ in range(8):
            stack.enter_context(open_socket(served.url)).recv(60)
        with pytest.raises(ConnectionClosedError, match="8 tabs"):
            stack.enter_context(open_socket(served.url)).recv(60)
    assert keeps_ticking(served)


def test_a_taken_port_gets_one_clear_line(served, capsys):
    port = urlsplit(served.url).port
    assert main(["view", "--no-browser", "--port", str(port)]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert f"Port {port}" in line
    assert "--port" in line


@pytest.mark.skipif(sys.platform == "win32", reason="Ctrl-C can't be sent to one process there")
def test_the_command_prints_its_address_and_ctrl_c_ends_it_cleanly(tmp_path):
    arguments = ["view", "--cells", "24", "--port", "0", "--no-browser"]
    command = [sys.executable, "-c", "import sys, orbway.cli; sys.exit(orbway.cli.main())", *arguments]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().split()[-1]
            with open_socket(url) as socket:
                assert b"Demo planet" in socket.recv(60)
                process.send_signal(signal.SIGINT)
                errors = process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert process.returncode == 0
    assert errors.endswith("Press Ctrl-C to stop.\nStopped.\n")


@pytest.mark.skipif(sys.platform == "win32", reason="there is no such signal there")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_closing_the_terminal_leaves_an_autosave(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "map.txt").write_text("....\n....\n")
    number, run = getattr(signal, name), Server.run

    def work_until_told_to_end(server, sandbox):
        sandbox.obey(sandbox.open_tab()[0], "weather", {"kind": "snow", "intensity": 1})
        server.submit(lambda: signal.getsignal(number)(number, None))
        run(server, sandbox)

    monkeypatch.setattr(Server, "run", work_until_told_to_end)
    before = signal.signal(number, signal.SIG_DFL)
    try:
        assert main(["view", "map.txt", "--port", "0", "--no-browser"]) == 0
    finally:
        assert signal.signal(number, before) == signal.SIG_DFL
    assert "unsaved work is in map.autosave-1.orbway" in capsys.readouterr().err
    assert isinstance(ow.load("map.autosave-1.orbway"), ow.Simulation)


def test_the_game_of_another_command_is_neither_resumed_nor_replaced_unasked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "map.txt").write_text("....\n....\n")
    with viewing("map.txt", "--save", "game.orbway") as served, open_socket(served.url) as socket:
        assert answer_to(socket, '{"do": "save"}')["notice"] == "Saved to game.orbway"
    with viewing("map.txt", "--cell-size", "2", "--save", "game.orbway") as served, open_socket(served.url) as socket:
        assert "other work" in answer_to(socket, '{"do": "save"}')["ask"]
        assert ow.load("game.orbway").world.cell_size == 1
        answer_to(socket, '{"do": "save_over"}')
        assert "notice" in answer_to(socket, '{"do": "save"}')
    assert ow.load("game.orbway").world.cell_size == 2


@pytest.mark.parametrize(
    "arguments", [["--cells", "1200"], ["colony", "--cells", "2100"], ["earth", "--cells", "3000"]]
)
def test_a_world_over_the_limit_is_refused_before_it_is_made(arguments, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(ow.World, "__init__", lambda *_: pytest.fail("the world was made"))
    assert main(["view", *arguments, "--port", "0", "--no-browser"]) == 2
    assert "The sandbox shows up to 16,777,216 cells" in capsys.readouterr().err
