"""The console's routes."""

import threading
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

import fastapi
from fastapi import APIRouter, Body, FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from capture.status import Step
from ingest.dataset import SCENE_NAME
from ingest.files.images import encode_png
from ingest.overrule import MAX_NOTE_LENGTH
from ingest.record import Verdict
from realblur.console.guard import Guard
from realblur.console.library import Library
from realblur.console.listing import NotFoundError, Row
from realblur.console.live import Live
from realblur.console.mounts import Mounts
from realblur.console.views import View, encode_jpeg
from rig.config import RigConfig
from rig.errors import RealBlurError
from rig.shot import Iso
from rig.text import printable

SceneName = Annotated[str, fastapi.Path(pattern=f"^{SCENE_NAME.pattern}$")]
Number = Annotated[int, fastapi.Path(ge=1, lt=10**9)]


def console_app(
    live: Live, session: Path | None, dataset: Path, config: RigConfig, mock: bool, token: str | None
) -> FastAPI:
    """Without a session there is only Browse."""
    app, library, mounts = FastAPI(openapi_url=None), Library(session, dataset), Mounts(live)
    constants = {
        "run": uuid.uuid4().hex,
        "session": session and printable(session.resolve().name),
        "simulated": mock,
        "isos": config.exposure.usable_isos,
        "references": config.exposure.reference,
    }

    @app.get("/api/state")
    def state() -> dict[str, Any]:
        rig = live.state()
        shown = rig["ended"]["scene"] if rig["ended"] else rig["scene"]
        return constants | library.state(shown) | {"rig": rig, "mounts": mounts.state()}

    @app.get("/api/pairs")
    def pairs(since: int = 0) -> Response:
        return JSONResponse(library.pairs(since) | {"run": constants["run"]})

    if session:
        app.include_router(_rig_routes(live), prefix="/api/rig")
        app.include_router(_mounts_routes(mounts), prefix="/api/mounts")
    app.include_router(_pair_routes(library), prefix="/api/scenes")
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    for kind in (RealBlurError, OSError, RequestValidationError):
        app.add_exception_handler(kind, _explain)
    app.add_middleware(Guard, token=token)
    threading.Thread(target=_read_ahead, args=(library,), daemon=True).start()
    return app


def _read_ahead(library: Library) -> None:
    """A large dataset takes seconds to list for the first time. Browse reports any fault when it asks itself."""
    with suppress(RealBlurError, OSError):
        library.listing.changes()


def _rig_routes(live: Live) -> APIRouter:
    routes = APIRouter()
    routes.post("/start")(live.start)
    routes.post("/stop")(live.end)

    @routes.post("/fire")
    def fire(step: Annotated[Step | None, Body(embed=True)] = None) -> dict[str, bool]:
        return {"fired": live.controller.fire(step)}

    @routes.post("/iso")
    def set_iso(iso: Annotated[Iso, Body(embed=True)]) -> None:
        live.controller.set_iso(iso)

    @routes.post("/hands_free")
    def set_hands_free(on: Annotated[bool, Body(embed=True)]) -> None:
        live.controller.set_hands_free(on)

    @routes.post("/top_up")
    def top_up(scene: Annotated[int | None, Body(embed=True, ge=1)] = None) -> None:
        live.top_up(scene)

    @routes.post("/{command}")
    def obey(command: Literal["pause", "redo_reference", "next_scene"]) -> None:
        getattr(live.controller, command)()

    return routes


def _mounts_routes(mounts: Mounts) -> APIRouter:
    routes = APIRouter()
    routes.post("/start_over")(mounts.start_over)

    @routes.post("/test_pair")
    def take_test_pair() -> dict[str, Any]:
        mounts.take_test_pair()
        return mounts.state()

    @routes.get("/{view}")
    def picture(view: View) -> Response:
        if not (views := mounts.views):
            raise HTTPException(404, "There is no test pair.")
        return Response(encode_jpeg(views.picture(view)), media_type="image/jpeg")

    return routes


def _pair_routes(library: Library) -> APIRouter:
    routes = APIRouter()

    @routes.get("/{scene}/{number}")
    def details(scene: SceneName, number: Number) -> dict[str, Any]:
        return library.details(scene, number)

    @routes.get("/{scene}/{number}/thumbnail")
    def thumbnail(scene: SceneName, number: Number) -> Response:
        return Response(encode_jpeg(library.thumbnail(scene, number)), media_type="image/jpeg")

    @routes.get("/{scene}/{number}/{view}")
    def picture(scene: SceneName, number: Number, view: View) -> Response:
        return Response(encode_png(library.views(scene, number).picture(view)), media_type="image/png")

    @routes.post("/{scene}/{number}/overrule")
    def overrule(
        scene: SceneName,
        number: Number,
        verdict: Annotated[Verdict | Literal["undo"], Body()],
        note: Annotated[str | None, Body(max_length=MAX_NOTE_LENGTH)] = None,
        replaces: Annotated[str, Body()] = "",
    ) -> Row:
        return library.overrule(scene, number, None if verdict == "undo" else verdict, note, replaces)

    return routes


def _explain(_: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        return JSONResponse({"detail": "; ".join(f"{f['loc'][-1]}: {f['msg']}" for f in error.errors())}, 422)
    return JSONResponse({"detail": printable(str(error))}, 404 if isinstance(error, NotFoundError) else 409)
