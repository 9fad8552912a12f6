"""The routes. One thread runs the model, so requests take turns and the memory stays flat."""

import asyncio
import io
import mimetypes
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal, TypeVar

from fastapi import FastAPI, Form, Query, Request, UploadFile
from pydantic import Field
from starlette.exceptions import HTTPException
from starlette.responses import FileResponse, Response
from starlette.staticfiles import StaticFiles

from hmer_pll.core.errors import FileError, InputError
from hmer_pll.core.io.images import Source
from hmer_pll.core.io.png import as_png
from hmer_pll.core.predictor import MAX_TOP, Predictor, named_answers
from hmer_pll.core.version import __version__
from hmer_pll.hmer.latex.rendering import typesetting
from hmer_pll.hmer.latex.tree import LatexError, Malformed
from hmer_pll.hmer.reading.prediction import DOUBTFUL
from hmer_pll.runtime.inference.serving import schemas
from hmer_pll.runtime.inference.serving.access import Access
from hmer_pll.runtime.inference.serving.admission import MAX_UPLOAD_BYTES, Admission
from hmer_pll.runtime.inference.serving.faults import answer_faults
from hmer_pll.runtime.inference.serving.uploads import pages_of, refusal

Result = TypeVar("Result")
_Text = Annotated[str, Field(max_length=10_000)]

_MAX_PAGES = 100  # in one request
_PAGE = Path(__file__).with_name("page")
_POLICY = "default-src 'self'; img-src blob: data:; base-uri 'none'; frame-ancestors 'none'"
_FAULTS: dict[int | str, dict[str, Any]] = {
    status: {"model": schemas.Fault, "description": description}
    for status, description in {
        400: "The file or the body is broken.",
        401: "The server wants its token.",
        403: "The request came from another site, or for another host.",
        413: "The body or the picture is too large.",
        422: "A parameter is wrong, or the picture has no answer.",
        503: "The queue is full.",
    }.items()
}


class _Model:
    def __init__(self, max_pixels: int) -> None:
        self.max_pixels, self.turn, self.thread = max_pixels, asyncio.Lock(), ThreadPoolExecutor(1)

    async def in_turn(self, request: Request, work: Callable[[], Result]) -> Result:
        async with self.turn:
            if await request.is_disconnected():  # as the page does when its user writes on
                raise HTTPException(400, "The client has left.")
            return await asyncio.wrap_future(self.thread.submit(work))

    async def pages(self, request: Request, file: UploadFile, wanted: int | None) -> list[Source]:
        pages = await self.in_turn(request, partial(pages_of, file, self.max_pixels))
        if (wanted or 1) > len(pages):
            raise HTTPException(422, f"{file.filename} has no page {wanted}.")
        if not wanted and len(pages) > _MAX_PAGES:
            remedy = f"more than {_MAX_PAGES}. Ask for each with ?page=N"
            raise HTTPException(413, f"{file.filename} has {len(pages)} pages, {remedy}.")
        return pages

    async def work_on(
        self, request: Request, source: Source, work: Callable[[Source], Result]
    ) -> Result:
        def attempt() -> Result:
            try:
                return work(source)
            except FileError as error:
                raise refusal(error, source, self.max_pixels) from None
            except InputError as error:
                raise HTTPException(422, str(error)) from None

        return await self.in_turn(request, attempt)


def build_app(predictor: Predictor[Any, Any], token: str | None = None) -> FastAPI:
    app = FastAPI(
        title="hmer_pll",
        version=__version__,
        docs_url=None,  # these two pages would load their scripts from elsewhere
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        responses=_FAULTS,
    )
    answer_faults(app)
    app.add_middleware(Admission, ("/v1/predict", "/v1/picture"))
    app.add_middleware(Access, token)
    model, reads_formulas = _Model(predictor.max_file_pixels), "lines" in predictor.settings

    @app.get("/v1/health")
    async def health() -> schemas.Health:
        """What kind of model this is, and the limits on an upload."""
        return schemas.Health(
            status="ok",
            version=__version__,
            model="formulas" if reads_formulas else "classes",
            calibrated=predictor.calibrated,
            doubtful=DOUBTFUL,
            max_bytes=MAX_UPLOAD_BYTES,
            max_pixels=predictor.max_file_pixels,
        )

    @app.post("/v1/predict", response_model=schemas.Predictions, response_model_exclude_unset=True)
    async def predict(
        request: Request,
        file: UploadFile,
        top: Annotated[int | None, Query(ge=1, le=MAX_TOP, description="Alternatives.")] = None,
        lines: Annotated[bool, Query(description="Read each line of a page.")] = False,
        page: Annotated[int | None, Query(ge=1, description="This page of a PDF alone.")] = None,
        expect: Annotated[list[_Text] | None, Form(description="An acceptable answer.")] = None,
    ) -> dict[str, Any]:
        """The objects that `predict --json` prints, for an image, a PDF or an InkML file."""
        if lines and not reads_formulas:
            raise HTTPException(422, "This model classifies images. Leave lines out.")
        if expect and (lines or not reads_formulas):
            raise HTTPException(422, "expect is for a picture of one formula. Leave it out.")
        own: Any = predictor.configured(top=top, lines=lines)
        work = partial(own.expect, answers=expect) if expect else own
        stem, answers, skipped = PurePosixPath(file.filename or "file").stem, dict[str, Any](), {}
        for number, source in enumerate(await model.pages(request, file, page), 1):
            name = f"{stem}#{number}" if number > 1 else stem
            if page in (None, number):
                try:
                    answers |= named_answers(name, await model.work_on(request, source, work))
                except HTTPException as refused:
                    skipped[name] = refused
        if not answers:
            raise next(iter(skipped.values()))
        body = {"predictions": [{"name": name} | one.as_dict() for name, one in answers.items()]}
        return body | ({"skipped": {n: e.detail for n, e in skipped.items()}} if skipped else {})

    @app.post(
        "/v1/picture", response_class=Response, responses={200: {"content": {"image/png": {}}}}
    )
    async def picture(
        request: Request,
        file: UploadFile,
        show: Literal["upright", "symbols", "attention", "counting", "classes"] = "upright",
        page: Annotated[int, Query(ge=1, description="The header Page-Count has the last.")] = 1,
    ) -> Response:
        """The picture in whose pixels places are given, or one that `predict --plots` draws."""

        def draw(source: Source) -> bytes:
            if show == "upright":
                source.read("RGB").save(png := io.BytesIO(), "PNG", compress_level=1)
                return png.getvalue()
            if figure := predictor.figures(predictor(source)).get(show):
                return as_png(figure)
            raise HTTPException(422, f"This model draws no picture of {show}.")

        pages = await model.pages(request, file, page)
        drawn = await model.work_on(request, pages[page - 1], draw)
        return Response(drawn, headers={"Page-Count": str(len(pages))}, media_type="image/png")

    @app.post("/v1/typeset")
    def typeset(given: schemas.Latex) -> schemas.Mathml:
        """LaTeX that a person has edited, as MathML."""
        try:
            return schemas.Mathml(mathml=typesetting.typeset(given.latex))
        except Malformed as error:
            raise HTTPException(422, f"The formula {error}.") from None
        except LatexError:
            raise HTTPException(422, "The formula is too long or too deeply nested.") from None

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(_PAGE / "index.html", headers={"Content-Security-Policy": _POLICY})

    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may call it plain text
    app.mount("/page", StaticFiles(directory=_PAGE))
    app.mount("/web", StaticFiles(packages=[("hmer_pll.core", "web")]))
    return app
