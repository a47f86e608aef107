"""Self-contained HTML pages. A plain string is always text; only these functions make markup."""

import base64
import contextlib
import html
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from courier_gym.arrays import Array
from courier_gym.storage import FileKind, whole_file

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555")  # Okabe and Ito's
Tone = Literal["good", "bad", "warning", "neutral"]

_VOID_TAGS = {"br", "img", "input", "meta"}
_NO_NETWORK = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'"
_CHART_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a name with two dollar signs stays text
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "svg.hashsalt": "courier-gym",
}


class Html(str):
    """Markup that is safe to put in a page. Never wrap users' text in it."""


def tag(name: str, /, *children: object, **attributes: object) -> Html:
    """An element. Write `class_` for `class`, and `aria_label` for `aria-label`."""
    pairs = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{html.escape(str(value))}"'
        for key, value in attributes.items()
    )
    if name in _VOID_TAGS:
        return Html(f"<{name}{pairs}>")
    return Html(f"<{name}{pairs}>{join(children)}</{name}>")


def join(parts: Iterable[object]) -> Html:
    """The parts one after another, without those that are None."""
    kept = (part for part in parts if part is not None)
    return Html("".join(part if isinstance(part, Html) else html.escape(str(part)) for part in kept))


def section(title: str, *parts: object) -> Html:
    """A titled part of the page, in which each plain string is a paragraph."""
    return tag(
        "section", tag("h2", title), *(tag("p", part) if type(part) is str else part for part in parts)
    )


def notice(tone: Tone, headline: str, *lines: object) -> Html:
    return tag("div", tag("strong", headline), *(tag("p", line) for line in lines), class_=f"notice {tone}")


def table(rows: Sequence[Mapping[str, object]]) -> Html:
    """A table with the first row's keys as its columns. On a phone it scrolls, and the page does not."""
    if not rows:
        return Html()
    head = tag("tr", *(tag("th", column, scope="col") for column in rows[0]))
    body = (tag("tr", *(tag("td", row.get(column)) for column in rows[0])) for row in rows)
    return tag("div", tag("table", tag("thead", head), tag("tbody", *body)), class_="scroll", tabindex=0)


def grid(*parts: object) -> Html:
    """Side by side where there is room."""
    return tag("div", *parts, class_="grid")


@contextlib.contextmanager
def chart(width: float = 4.6, height: float = 3.0) -> Iterator["Axes"]:
    """Axes in the pages' style, sized in inches to read on a phone. Call `figure` inside the block."""
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.rcsetup import cycler

    with matplotlib.rc_context({**_CHART_STYLE, "axes.prop_cycle": cycler(color=COLOURS)}):
        yield Figure((width, height), layout="constrained").subplots()


def figure(axes: "Axes", caption: str) -> Html:
    """The chart that `axes` belong to, with a caption."""
    drawn = io.BytesIO()
    axes.figure.savefig(drawn, format="svg", metadata={"Date": None})  # type: ignore[union-attr]
    picture = tag("img", src=_data_url("image/svg+xml", drawn.getvalue()), alt=caption)
    return tag("figure", picture, tag("figcaption", caption))


def image_url(pixels: Array) -> str:
    """An RGB array as the `src` of an image."""
    from PIL import Image

    packed = io.BytesIO()
    Image.fromarray(pixels).save(packed, "webp", quality=80, method=2)
    return _data_url("image/webp", packed.getvalue())


def write_page(
    path: str | Path, kind: FileKind, title: str, *parts: object, script: str = "", style: str = ""
) -> None:
    """Write the page whole or not at all. `script` and `style` are the project's own, never users' text."""
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("meta", http_equiv="Content-Security-Policy", content=_NO_NETWORK),
        Html('<link rel="icon" href="data:,">'),
        tag("title", title),
        tag("style", Html(Path(__file__).with_suffix(".css").read_text(encoding="utf-8") + style)),
    )
    body = tag("body", tag("main", tag("h1", title), *parts), tag("script", Html(script)) if script else None)
    with whole_file(path, kind) as scratch:
        scratch.write_text(f"<!doctype html>\n{tag('html', head, body, lang='en')}\n", encoding="utf-8")


def _data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
