"""One request to the page: its parameters, and helpers that build the response."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from ...jobs.correct import Corrected
from ...memory.errors import DreamfoldError, InputError
from ...memory.events.caller import Caller, in_person
from ...memory.layout import Layer
from .notices import Notice, advised, undo_button
from .rendering import render
from .site import BackgroundWork, Site, Snapshot
from .wording import SHARED

PAGE_SIZE = 25

_OWN_ADDRESS = re.compile(r"/(?![/\\])[!-~]*")
_ENTRY_ID = re.compile(r" \[[a-z0-9]{8}\]")


class NotFoundError(InputError):
    """The address refers to nothing in this memory."""


class Page(NamedTuple):
    """One page of a long list."""

    items: Sequence[Any]
    number: int
    last: int
    start: int
    total: int


class PageRequest:
    def __init__(self, site: Site, request: Request, form: FormData) -> None:
        self.site, self.home, self._request, self._form = site, site.home, request, form
        self.path: str = request.scope["path"]
        self.is_post = request.method == "POST"

    def __getitem__(self, name: str) -> str:
        """The path, form or query parameter with this name, stripped; empty if there is none."""
        return self.as_typed(name).strip()

    def as_typed(self, name: str) -> str:
        sources = (self._request.path_params, self._form, self._request.query_params)
        return str(next((source[name] for source in sources if name in source), "")).replace("\r\n", "\n")

    def has(self, name: str) -> bool:
        """Whether the submitted form has the field `name`."""
        return name in self._form

    def chosen(self, name: str) -> list[str]:
        """The values of the ticked checkboxes called `name`."""
        return list(map(str, self._form.getlist(name)))

    @property
    def layer(self) -> Layer:
        return None if self["project"] in ("", SHARED) else self["project"]

    @property
    def current_layer(self) -> Layer:
        """`layer` under its present name, since a link or an open tab may be older than a rename."""
        return self.snapshot.change.state.names.layer(self.layer)

    @property
    def caller(self) -> Caller:
        return in_person(self.home)

    @property
    def can_read_home(self) -> bool:
        """False if the home is missing or damaged. The pages that repair it must still open."""
        try:
            return bool(self.snapshot)
        except (DreamfoldError, OSError):
            return False

    @property
    def is_empty(self) -> bool:
        return not self.site.has_home or (self.can_read_home and not self.snapshot.views())

    @cached_property
    def news(self) -> tuple[BackgroundWork | None, list[Notice]]:
        return self.site.take_news()

    @property
    def follows_an_action(self) -> bool:
        """Whether this page replaces one on which a button was just pressed. Every action leaves a notice."""
        return self.is_post or any(self.news)

    @cached_property
    def snapshot(self) -> Snapshot:
        # Take the notices first, so that the snapshot includes every change that they report.
        _ = self.news
        return self.site.snapshots.current()

    def page(self, items: Sequence[Any], size: int = PAGE_SIZE) -> Page:
        last = max(1, -(-len(items) // size))
        number = min(int(self["page"]), last) or 1 if re.fullmatch(r"[0-9]{1,9}", self["page"]) else 1
        start = (number - 1) * size
        return Page(items[start : start + size], number, last, start + 1, len(items))

    def address(self, **changes: object) -> str:
        """This page's address, with some parts of its query changed."""
        query = {**self._request.query_params, "token": "", **changes}
        encoded = urlencode({name: value for name, value in query.items() if value})
        return quote(self.path) + (encoded and f"?{encoded}")

    @property
    def here(self) -> str:
        """The address to which a form on this page should return."""
        return self.back("/") if self.is_post else self.address()

    def back(self, otherwise: str) -> str:
        return self["back"] if _OWN_ADDRESS.fullmatch(self["back"]) else otherwise

    def show(self, template: str, status_code: int = 200, /, **values: object) -> Response:
        if "waiting" not in values:
            values["waiting"] = len(self.snapshot.questions) if self.can_read_home else 0
        work, notices = self.news
        return HTMLResponse(render(template, request=self, work=work, notices=notices, **values), status_code)

    def redirect(self, address: str, *notices: Notice) -> Response:
        unshown = self.news[1] if "news" in vars(self) else []
        self.site.tell(*unshown, *notices)
        return RedirectResponse(address, 303)

    def redirect_after(self, text: str, corrected: Corrected, address: str) -> Response:
        """Redirect with a notice and an undo button. The notice says `corrected.message`, or else `text`."""
        run, message = corrected.report.run, _ENTRY_ID.sub("", corrected.message)
        if not run:
            return self.redirect(
                address, advised(message or "Nothing to change.", "warning", corrected.warnings)
            )
        return self.redirect(
            address, advised(message or text, "good", corrected.warnings, [undo_button(run)])
        )


Handler = Callable[[PageRequest], Response]
