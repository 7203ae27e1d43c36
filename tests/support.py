import json
import subprocess
from pathlib import Path

PROJECT = Path(__file__).parent.parent


def write_tree(root, files):
    """Writes {relative path: text, bytes or a JSON value}."""
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, str | bytes):
            content = json.dumps(content, indent=2) + "\n"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def read_tree(root):
    return {
        path.relative_to(root).as_posix(): path.read_bytes()
        for path in sorted(root.rglob("*"))
        if path.is_file() and ".git" not in path.relative_to(root).parts
    }


def git(root, *arguments):
    done = subprocess.run(["git", *map(str, arguments)], cwd=root, check=True, capture_output=True, text=True)
    return done.stdout.strip()


def commit_all(root, message="Change"):
    if not (root / ".git").exists():
        git(root, "init", "-q", "-b", "main")
        git(root, "config", "user.name", "Maintainer")
        git(root, "config", "user.email", "maintainer@example.org")
    git(root, "add", "-A")
    git(root, "commit", "-q", "--allow-empty", "-m", message)
