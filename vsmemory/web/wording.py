"""The page's words, in the browser's language."""

import re
import tomllib
from dataclasses import dataclass
from importlib.resources import files
from typing import Any, Self

from starlette.requests import Request

CATALOGUES: dict[str, dict[str, Any]] = {
    language: tomllib.loads((files("vsmemory.web") / "locales" / f"{language}.toml").read_text("utf-8"))
    for language in ("en", "zh")
}

_PREFERENCE = re.compile(r"\s*([a-z]+)[\w-]*\s*(?:;\s*q=([01](?:\.\d*)?))?\s*")


def choose_language(accepted: str) -> str:
    """Return the language that an Accept-Language header likes best of those that we have, or else English."""
    matches = filter(None, map(_PREFERENCE.fullmatch, accepted.lower().split(",")))
    weighted = [(float(match[2] or 1), match[1]) for match in matches if match[1] in CATALOGUES]
    weight, language = max(weighted, key=lambda pair: pair[0], default=(0, ""))
    return language if weight else "en"


@dataclass(frozen=True)
class Wording:
    language: str

    @classmethod
    def of(cls, request: Request) -> Self:
        return cls(choose_language(request.headers.get("accept-language", "")))

    def __call__(self, key: str, **values: object) -> str:
        """Return a phrase with its values filled in. One that depends on `count` is a list: singular, plural."""
        phrase = CATALOGUES[self.language][key]
        return str(phrase[values["count"] != 1] if isinstance(phrase, list) else phrase).format(**values)

    def name(self, kind: str, name: str) -> str:
        """Translate the name of a signal, a role or a relation. An unknown one shows as it is."""
        return str(CATALOGUES[self.language][kind].get(name, name))
