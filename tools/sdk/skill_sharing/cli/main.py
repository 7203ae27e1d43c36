import io
import sys
from typing import Any

import click

from skill_sharing.cli.checking import conformance, validate
from skill_sharing.cli.consuming import discover, invoke
from skill_sharing.cli.serving import registry, serve
from skill_sharing.cli.shared import say
from skill_sharing.errors import SkillSharingError, ValidationError


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except SkillSharingError as error:
            say("\n".join(_explain(error)), err=True)
            ctx.exit(1)


def _explain(error: SkillSharingError) -> list[str]:
    lines = [str(error), *getattr(error, "__notes__", ())]
    if isinstance(error, ValidationError) and "\n" not in error.message:
        lines += [f"  {violation}" for violation in error.violations]
    if error.code == "AUTH_REQUIRED":
        lines.append("The key comes from SKILL_SHARING_API_KEY, an OAuth token from SKILL_SHARING_TOKEN.")
    if error.retry_after is not None:
        lines.append(f"The server asks you to wait {error.retry_after:g} s.")
    elif error.retry:
        lines.append(f"The server suggests a retry after {error.retry.suggested_delay_ms} ms.")
    if error.execution_id:
        lines.append(f"The execution's id, for --resume, is {error.execution_id}")
    elif error.may_have_run:
        lines.append("The request may have reached the skill, so it was not sent again.")
    return lines


@click.group(cls=_Commands, commands=[validate, discover, invoke, serve, registry, conformance])
@click.version_option(package_name="skill-sharing")
def main() -> None:
    """Validate, find, call and serve skills of the Skill Sharing Protocol."""
