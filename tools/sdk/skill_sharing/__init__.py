"""The Skill Sharing Protocol. Public names are here, in `.server` and in `.generated.models`."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from skill_sharing.api import *  # noqa: F403
else:

    def __getattr__(name):
        # `from skill_sharing import submodule` calls this first, and imports it only on AttributeError.
        if not name.isidentifier() or find_spec(f"{__name__}.{name}"):
            raise AttributeError(name)
        # The API loads on first use, so that `--help` and the sandbox start without httpx and Pydantic.
        return getattr(import_module("skill_sharing.api"), name)

    def __dir__():
        return __getattr__("__all__")
