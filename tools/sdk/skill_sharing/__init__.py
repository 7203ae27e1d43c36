"""The Skill Sharing Protocol. Public names are here, in `.server` and in `.generated.models`."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from skill_sharing.api import *  # noqa: F403
else:

    def __getattr__(name):
        # Loaded on first use, so that `--help` and the schema sandbox start without httpx and Pydantic.
        return getattr(import_module("skill_sharing.api"), name)

    def __dir__():
        return __getattr__("__all__")
