"""A provider with one public skill. Serve it with `skill-sharing serve greeter:app`."""

from typing import Annotated, Literal

from skill_sharing.server import Provider

app = Provider("Greeter")

GREETINGS = {"en": "Hello, {}!", "ja": "こんにちは、{}さん！"}


@app.skill("example/greet")
def greet(name: Annotated[str, "Whom to greet."], language: Literal["en", "ja"] = "en") -> dict[str, str]:
    """Greets someone by name."""
    return {"greeting": GREETINGS[language].format(name)}
