"""A maintainer who edits a repo at random, runs commands in between, and holds specmill to its word."""

import json
import shutil
import socket
import subprocess
import sys
from contextlib import closing
from datetime import date, timedelta
from http.client import HTTPConnection
from itertools import count, cycle, takewhile

from babel.messages.pofile import read_po, write_po
from click.testing import CliRunner
from pydantic import TypeAdapter

from specmill.cli.main import main
from tests.everyday import edits
from tests.generate.tools import import_models, typescript_errors
from tests.support import commit_all, git, read_tree, write_tree

NEVER_SAID = ("Traceback", "Cannot build this", "[system-error]", "[git-failed]")
FORMATS = ("text", "json", "markdown", "github")
WITHOUT_FORMAT = ("hook", "site serve")
REPORTS = (("check",), ("diff",), ("translations", "status"), ("generate", "--check"), ("site", "build"))
MERGES = (("merge", "--no-ff", "--no-edit"), ("merge", "--squash"), ("cherry-pick",))


class Walk:
    def __init__(self, project, chance, scratch):
        self.project, self.chance, self.scratch = project, chance, scratch
        self.root = project.root
        self.passes = 0
        """How often `check` passed, so that its promise was put to the test."""
        self.days = (str(date(2030, 1, 1) + timedelta(days)) for days in count())
        self._outputs = {}
        self._merges = cycle([*chance.sample(MERGES, len(MERGES)), None])

    def run(self, *arguments):
        """Runs a command, which may fail but must say why."""
        print("specmill", *arguments, end=" ")
        result = CliRunner().invoke(main, ["-C", str(self.root), *map(str, arguments)])
        print("->", result.exit_code)
        if not isinstance(result.exception, SystemExit | None):
            raise AssertionError("It ended in a traceback.") from result.exception
        assert result.exit_code in (0, 1, 2), result.output
        assert not any(text in result.output for text in NEVER_SAID), result.output
        assert result.exit_code == 0 or result.output.strip()
        if "--format=json" in arguments and result.stdout:
            json.loads(result.stdout)
        return result

    def start(self):
        """Gives a new repo its translations and its first release."""
        project = self.project
        for language in project.languages[1:]:
            if not project.names(language):
                pages = [edits.translate_page(project, None, language, name) for name in project.names("en")]
                assert self.run("translations", "mark", "--force", *pages).exit_code == 0
        self.run("translations", "update-po")
        self.run("generate")
        commit_all(self.root)
        if not list(self.root.glob("*/releases.json")):
            self.run("release", "--date", next(self.days))

    def edit(self):
        while True:
            edit = self.chance.choice(edits.EDITS)
            try:
                print(f"\n{edit.__name__}:", edit(self.project, self.chance))
            except IndexError:
                continue
            return

    def command(self, name):
        """Runs the command with arguments that a user might give it."""
        try:
            arguments = COMMANDS[name](self, self.chance)
        except IndexError:
            return
        if name == "site serve":
            self._serve(*arguments)
        else:
            shown = [] if name in WITHOUT_FORMAT else [f"--format={self.chance.choice(FORMATS)}"]
            self.run(*name.split(), *arguments, *shown)

    def hold_to_the_promise(self):
        """Does what a maintainer does to pass `check`. If it passes, all that follows must work."""
        if not self._passes_after_mending():
            return
        self.passes += 1
        # All is committed by now, so a branch that starts here has changed nothing.
        assert "No changes" in self.run("diff", "--base=HEAD", "--fail-on=minor").output
        built = self.run("site", "build")
        assert built.exit_code == 0, built.output
        self._load_outputs()
        commit_all(self.root)
        self._release()

    def compare_warm_with_cold(self):
        cache, site = self.root / ".specmill-cache", self.root / "site"
        warm = self._reports()
        kept = {path: path.rename(self.scratch / path.name) for path in (cache, site) if path.exists()}
        # Only the download is handed on.
        for script in self.scratch.glob(f"{cache.name}/mermaid/*"):
            write_tree(cache, {f"mermaid/{script.name}": script.read_bytes(), ".gitignore": "*\n"})
        cold = self._reports()
        for path in (cache, site):
            shutil.rmtree(path, ignore_errors=True)
        for path, aside in kept.items():
            aside.rename(path)
        for name in sorted(warm.keys() | cold.keys()):
            assert warm.get(name) == cold.get(name), name

    def compile_typescript(self):
        """All at once, since the compiler is slow to start."""
        typescript_errors(self.scratch, [], [path for path in self._outputs.values() if path.suffix == ".ts"])

    def _passes_after_mending(self):
        self.run("generate")
        self.run("freeze")
        # A translation that was never marked is judged by its last commit.
        commit_all(self.root)
        result = self.run("check", "--write-baseline", "--format=json")
        if '"frozen-' in result.stdout:
            for release in self.versions():
                self.run("errata", release, "--reason", "A slip")
            result = self.run("check", "--write-baseline", "--format=json")
        if result.exit_code:
            print(
                *(each["rule"] for each in json.loads(result.stdout)["findings"] if each["level"] == "error")
            )
        return result.exit_code == 0

    def _load_outputs(self):
        for path in (*self.root.rglob("models.py"), *self.root.rglob("schema.ts")):
            content = path.read_bytes()
            if content not in self._outputs and ".specmill-cache" not in path.parts:
                name = f"outputs/{len(self._outputs)}{path.suffix}"
                copy = self._outputs[content] = write_tree(self.scratch, {name: content}) / name
                if copy.suffix == ".py":
                    models = import_models(copy)
                    for name, value in vars(models).items():
                        if name[0].isupper() and getattr(value, "__module__", "") == models.__name__:
                            TypeAdapter(value)

    def _release(self):
        before = self._git_state()
        options = self.chance.choice([[], ["--allow-breaking"], ["--allow-breaking"], ["--dry-run"]])
        merge = next(self._merges)
        arguments = (
            "release",
            "--date",
            next(self.days),
            *options,
            *["--no-tag"] * bool(merge),
            "--format=json",
        )
        is_stamped = (self.root / "STAMPS").exists()
        if is_stamped and self.chance.random() < 0.3:
            write_tree(self.root, {".git/fail-to-stamp": ""})
            assert self.run(*arguments).exit_code or "--dry-run" in options
            assert self._git_state() == before
            (self.root / ".git/fail-to-stamp").unlink()
        base, tags = git(self.root, "rev-parse", "HEAD"), git(self.root, "tag")
        result = self.run(*arguments)
        assert result.exit_code in (0, 1), result.output
        if result.exit_code or "--dry-run" in options:
            assert self._git_state() == before
            return
        report = json.loads(result.stdout)
        if is_stamped:
            self._hold_to_stamp_and_changelog(report)
        if merge:
            assert git(self.root, "tag") == tags
            self._check_passes()
            if not self._merge_and_tag(base, merge, report["version"]):
                return
        assert git(self.root, "tag", "--points-at", "HEAD")
        self._check_passes()

    def _check_passes(self):
        assert not git(self.root, "status", "--porcelain")
        result = self.run("check")
        assert result.exit_code == 0, result.output

    def _hold_to_stamp_and_changelog(self, report):
        """The commit stamps once, and adds a heading and a line for each change, and takes out no line."""
        stamps, news = (
            git(self.root, "show", "--format=", "--unified=0", "HEAD", "--", name)
            .partition("@@")[2]
            .split("\n")
            for name in ("STAMPS", "NEWS.md")
        )
        assert stamps[1:] == [f"+{report['version']}"]
        assert not any(line.startswith("-") for line in news)
        assert f"+## {report['version']} - {report['date']}" in news
        assert sum(line.startswith("+- ") for line in news) >= len(report["changes"])

    def _merge_and_tag(self, base, merge, number):
        """Merges the release into a branch that has moved on. Only an earlier release may refuse the tag."""
        proposed = git(self.root, "rev-parse", "HEAD")
        git(self.root, "reset", "--hard", base)
        commit_all(write_tree(self.root, {"NOTES.txt": base}))
        git(self.root, *merge, proposed)
        if "--squash" in merge:
            commit_all(self.root)
        result = self.run("release", "--tag")
        is_blocked = "[merge-changed-release]" in result.output and f"brought {number}" not in result.output
        assert result.exit_code == int(is_blocked), result.output
        return not is_blocked

    def _git_state(self):
        return git(self.root, "show-ref", "--head"), git(self.root, "status", "--porcelain")

    def _reports(self):
        reports = {}
        for command in REPORTS:
            result = self.run(*command, "--format=json")
            report = json.loads(result.stdout or "{}")
            report.pop("built", None)
            reports[" ".join(command)] = result.exit_code, report
        # A build that could not start leaves the last site as it was.
        site = read_tree(self.root / "site") if result.exit_code < 2 else {}
        return reports | {name: content.splitlines() for name, content in site.items()}

    def _serve(self, port):
        command = [sys.executable, "-m", "specmill", "-C", self.root, "site", "serve", "--port", str(port)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
            try:
                said = "".join(takewhile(lambda line: not line.startswith("Serving"), server.stdout))
                assert not any(text in said for text in NEVER_SAID), said
                with closing(HTTPConnection("127.0.0.1", port)) as connection:
                    connection.request("GET", "/.specmill-build")
                    assert connection.getresponse().status == 200
            finally:
                server.terminate()

    def versions(self):
        return [each["name"] for each in json.loads(self.run("info", "--format=json").stdout)["versions"]]

    def page(self, language=None):
        return self.project.path(*edits.some_page(self.project, self.chance, language))

    def language(self):
        return self.chance.choice(self.project.languages[1:])

    def translation(self):
        """The place of some source's translation, which need not exist."""
        return self.project.path(self.language(), edits.some_page(self.project, self.chance, "en")[1])

    def some_of(self, *options):
        return [option for option in options if self.chance.random() < 0.4]

    def committed(self, *arguments):
        commit_all(self.root)
        return arguments

    def translated_file(self):
        """An export in which a translator has done most of what was left."""
        language, path = self.language(), self.scratch / "sent.po"
        path.unlink(missing_ok=True)
        if self.run("translations", "export", "--lang", language, "--out", path, self.page("en")).exit_code:
            return path
        with path.open("rb") as stream:
            catalog = read_po(stream)
        for entry in catalog:
            if entry.id and (entry.fuzzy or not entry.string) and self.chance.random() < 0.9:
                entry.string = edits.translated(entry.id, language)
                entry.flags.discard("fuzzy")
        with path.open("wb") as stream:
            write_po(stream, catalog)
        return path


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _diff(walk, chance):
    if chance.random() < 0.3:
        return [f"--base={chance.choice(['HEAD', 'HEAD^'])}", *walk.some_of("--all", "--fail-on=major")]
    folder = walk.project.draft.parent.relative_to(walk.root).as_posix()
    sides = [*walk.versions(), f"HEAD:{folder}", f"main:{folder}/{walk.project.draft.name}", folder]
    return [*chance.sample(sides, chance.randrange(3)), *walk.some_of("--all", "--fail-on=major")]


def _release(walk, chance):
    if chance.random() < 0.2:
        return walk.committed("--tag", *walk.some_of("--dry-run"))
    options = walk.some_of("--dry-run", chance.choice(["--candidate", "--no-tag"]), "--allow-breaking")
    return walk.committed("--date", next(walk.days), *options)


def _validate(walk, chance):
    examples = sorted(walk.project.draft.parent.glob("examples/*/*.json"))
    example = chance.choice(examples)
    return [example, "--type", example.parent.name, "--schema", chance.choice(walk.versions())]


COMMANDS = {
    "generate": lambda walk, chance: walk.some_of("--check"),
    "validate": _validate,
    "diff": _diff,
    "release": _release,
    "freeze": lambda walk, chance: [],
    "errata": lambda walk, chance: [chance.choice(walk.versions()), "--reason", "A slip"],
    "translations status": lambda walk, chance: walk.some_of(f"--lang={walk.language()}"),
    "translations diff": lambda walk, chance: walk.some_of("--base=main", walk.page()),
    "translations export": lambda walk, chance: [
        *("--lang", walk.language(), "--out", walk.scratch / f"{chance.random()}.po"),
        *walk.some_of("--to-do", "--code"),
    ],
    "translations import": lambda walk, chance: [walk.translated_file(), *walk.some_of("--machine")],
    "translations mark": lambda walk, chance: [
        walk.page(walk.language()),
        *walk.some_of("--force", "--unchanged", "--machine"),
    ],
    "translations new": lambda walk, chance: [chance.choice([walk.translation(), walk.page("en")])],
    "translations remark": lambda walk, chance: [walk.page("en")],
    "translations sync": lambda walk, chance: walk.some_of("--dry-run", f"--lang={walk.language()}"),
    "translations update-po": lambda walk, chance: walk.some_of("--machine"),
    "site build": lambda walk, chance: [],
    "site serve": lambda walk, chance: [_free_port()],
    "site publish": lambda walk, chance: walk.committed(),
    "check": lambda walk, chance: walk.some_of("--all"),
    "info": lambda walk, chance: [],
    "init": lambda walk, chance: ["--source", "https://git.example/specmill.git"],
    "hook": lambda walk, chance: [chance.choice(["generate", "translations"])],
}
"""For each command, a way to choose its arguments."""
