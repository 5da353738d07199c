import secrets
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from realblur.support.signals import stopped_by_signals
from realblur.support.terminal import ConfigOption, JsonOption, MockOption, announce_config, print_result, say
from rig.errors import RealBlurError

if TYPE_CHECKING:
    from contextlib import AbstractContextManager

    from capture.controller import Controller
    from capture.status import Operator, ShootingStatus


def console(
    out: Annotated[Path, typer.Option(metavar="DATASET", help="The dataset to add to and to browse.")],
    session: Annotated[
        Path | None, typer.Argument(metavar="[SESSION]", help="The folder for the originals. Without it, only browse.")
    ] = None,
    mock: MockOption = False,
    pairs: Annotated[int | None, typer.Option(min=1, max=10_000, help="Accepted blur pairs for a scene.")] = None,
    port: Annotated[int, typer.Option(min=0, max=65_535, help="0 takes any free port.")] = 8765,
    phone: Annotated[bool, typer.Option("--phone", help="Serve the local network too, behind a token.")] = False,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Serve the operator's web page: shoot, judge pairs, adjust the mounts."""
    for folder in (session, out):
        if folder and folder.exists() and not folder.is_dir():
            raise RealBlurError(f"{folder} is a file, not a folder")
    if session and session.resolve() == out.resolve():
        raise RealBlurError(f"{session} cannot be both the session and the dataset; name another --out")
    if not session and not out.is_dir():
        raise RealBlurError(f"there is no {out} to browse; name a SESSION to shoot into it")

    from realblur.console.app import console_app
    from realblur.console.live import Live
    from realblur.console.server import serving
    from rig.config import RigConfig

    rig_config = announce_config(config, session) if session else RigConfig()

    def opener(operator: Operator) -> AbstractContextManager[Controller]:
        from capture.controller import Plan
        from realblur.shooting.wiring import open_controller

        assert session
        return open_controller(session, rig_config, Plan(pairs=pairs), operator, mock, out)

    def preview() -> ShootingStatus:
        from realblur.shooting.alongside import next_step_on_disk

        assert session
        return next_step_on_disk(session, rig_config, pairs, out)

    live = Live(opener, preview) if session else Live(opener)
    token = secrets.token_urlsafe(16) if phone else None
    with (
        stopped_by_signals(live.stop, lambda: live.stopped),
        serving(console_app(live, session, out, rig_config, mock, token), port, beyond_loopback=phone) as port,
    ):
        _announce(port, token, as_json)
        live.attend()


def _announce(port: int, token: str | None, as_json: bool) -> None:
    import segno

    from realblur.console.server import LOOPBACK, network_addresses

    hosts = [LOOPBACK, *(network_addresses() if token else [])]
    url, *phone_urls = (f"http://{host}:{port}/" + (f"?token={token}" if token else "") for host in hosts)
    for phone_url in phone_urls:
        segno.make_qr(phone_url).terminal(sys.stderr, compact=True)
        say(f"On the phone: {phone_url}")
    if token and not phone_urls:
        say("This computer is on no network. Join the phone's hotspot, then start the console again.")
    print_result(as_json, {"url": url, "phone_urls": phone_urls, "token": token}, url)
    sys.stdout.flush()
    say("Open the address in a browser. Ctrl-C stops.")
