"""Recording, checking and releasing in a repo whose releases are many tags.

With a folder of JSON schemas as the argument, those are the files of each tag.
"""

import argparse
import json
import shutil
import tempfile
from pathlib import Path

from tests.bench import measure
from tests.support import PROJECT, commit_all, git, write_tree


def measure_tags(schemas, tags):
    with tempfile.TemporaryDirectory() as folder:
        root = write_tree(Path(folder), {"specmill.toml": '[schema]\nfiles = "schema/*.json"\n'})
        (root / "schema").mkdir()
        edited, *_ = [
            Path(shutil.copyfile(path, root / "schema" / path.name))
            for path in sorted(schemas.glob("*.json"))
        ]

        def edit(words):
            write_tree(root, {edited: json.loads(edited.read_text()) | {"description": words}})

        def seconds(*arguments):
            return f"{measure.run([*measure.SPECMILL, *arguments], root).seconds:.1f} s"

        for number in range(tags):
            # Most tags of a real repo leave the schema alone.
            edit(f"Edit {number // 3}.")
            commit_all(root)
            git(root, "tag", f"v1.{number}.0")
        recording = seconds("init", "--source", "https://example.org/specmill.whl")
        edit("The draft.")
        seconds("generate")
        commit_all(root)
        return tags, recording, seconds("check"), seconds("release")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("schemas", nargs="?", type=Path, default=PROJECT / "schema/draft")
    schemas = parser.parse_args().schemas
    rows = [measure_tags(schemas, tags) for tags in (6, 60)]
    measure.print_table("Releases as tags", ["Tags", "init", "check", "release"], rows)


if __name__ == "__main__":
    main()
