"""Generates a docs tree for the benchmarks: nine languages of distinct, code-heavy pages, with history."""

import json
import posixpath
import random
import subprocess

from specmill.docs.tree import read_tree
from specmill.repo.root import Repo
from specmill.translations.marking import mark_pages
from tests.support import git, write_tree

SYLLABLES = {
    "en": "pro to col ser vice re quest ment tion al in de ver sion stream to ken han dle",
    "zh-CN": "协 议 数 据 传 输 请 求 响 应 版 本 服 务 错 误 处 理 发 现 认 证 网 络",
    "zh-TW": "協 定 資 料 傳 輸 請 求 回 應 版 本 服 務 錯 誤 處 理 探 索 驗 證 網 路",
    "ja": "プロ トコル デー タ 伝 送 要 求 応 答 の を に する です 版 認 証 発 見",
    "ko": "프 로 토 콜 데 이 터 전 송 요 청 응 답 버 전 인 증 을 를 니다",
    "de": "ver bin dung an fra ge ant wort über tra gung schlüs sel feh ler keit",
    "fr": "re quê te ré pon se don née ser vi ce tion clé ver sion é change",
    "es": "so li ci tud res pues ta da tos ser vi cio ción cla ve en ví o",
    "ru": "про то кол за прос от вет дан ны е вер си я ключ по ток ние",
}
FOLDERS = ("specification/draft", "blueprint", "sdk", "develop", "community")
PAGES_PER_FOLDER = 24


class Writer:
    """Writes one page in one language. The layout depends on the page alone, the words on both."""

    def __init__(self, vocabulary, language, number, names):
        self.vocabulary, self.language, self.number, self.names = vocabulary, language, number, names
        self.layout = random.Random(number)
        self.wording = random.Random(f"{language} {number}")

    def words(self, count):
        space = "" if self.language in ("ja", "zh-CN", "zh-TW") else " "
        return space.join(self.wording.choices(self.vocabulary, k=count))

    def name(self):
        verb = self.layout.choice(("fetch", "parse", "retry", "token", "stream", "limit", "scope"))
        return f"{verb}_{self.layout.randrange(10_000)}"

    def paragraph(self):
        target = posixpath.relpath(self.layout.choice(self.names), posixpath.dirname(self.names[self.number]))
        link = f" [{self.words(2)}]({target})" if self.layout.random() < 0.4 else ""
        count = self.layout.randrange(12, 36)
        return (
            f"{self.words(count)} `{self.name()}` {self.words(8)} **{self.words(1)}** {self.words(5)}{link}."
        )

    def code(self):
        names = [self.name() for _ in range(self.layout.randrange(4, 10))]
        language = self.layout.choice(("json", "python", "typescript"))
        if language == "json":
            value = {name: {"id": index, "tags": [name, None]} for index, name in enumerate(names[:3])}
            body = json.dumps(value, indent=2)
        elif language == "python":
            lines = (f'    {name} = await client.call("{name}", timeout={len(name)})' for name in names)
            body = "\n".join([f"async def {names[0]}(client: Client) -> None:", *lines])
        else:
            lines = (f"  {name}?: Array<string | number>;" for name in names)
            body = "\n".join([f"export interface Options{self.number} {{", *lines, "}"])
        return f"```{language}\n{body}\n```"

    def items(self):
        return "\n".join(f"- `{self.name()}`: {self.words(9)}" for _ in range(self.layout.randrange(3, 7)))

    def table(self):
        rows = (f"| `{self.name()}` | string | {self.words(7)} |" for _ in range(self.layout.randrange(3, 7)))
        return "\n".join([f"| {self.words(1)} | {self.words(1)} | {self.words(1)} |", "|---|---|---|", *rows])

    def note(self):
        return f'!!! note "{self.words(2)}"\n\n    {self.words(18)}'

    def page(self):
        blocks = [f"# {self.words(3)} {self.number}", self.paragraph()]
        for section in range(1, self.layout.randrange(6, 10)):
            blocks += [f"## {section}. {self.words(3)}", self.paragraph(), self.code()]
            blocks.append(self.layout.choice((self.items, self.table, self.note, self.paragraph))())
        return "\n\n".join(blocks) + "\n"


def page_names(pages):
    """Paths under a language's folder. The first page of each folder is its index."""
    names = ["index.md"]
    for number in range(pages - 1):
        group, place = divmod(number, PAGES_PER_FOLDER)
        part, index = divmod(group, len(FOLDERS))
        folder = f"{FOLDERS[index]}/part-{part}" if part else FOLDERS[index]
        names.append(f"{folder}/{f'{place:02}-topic-{number}' if place else 'index'}.md")
    return names


def write_docs(root, pages=120, commits=0, marked=True):
    """Writes docs/<language>/ with `pages` pages each. With `commits`, `root` becomes a git repo in which
    each commit edits one page. Returns the names of the pages."""
    names = page_names(pages)
    files = {}
    for language, syllables in SYLLABLES.items():
        chance = random.Random(language)
        vocabulary = ["".join(chance.choices(syllables.split(), k=chance.randint(1, 3))) for _ in range(3000)]
        for number, name in enumerate(names):
            files[f"docs/{language}/{name}"] = Writer(vocabulary, language, number, names).page().encode()
    write_tree(root, files)
    if marked:
        tree = read_tree(Repo(root, saves_cache=False))
        translations = [page for other in tree.languages.others for page in tree.pages[other.tag].values()]
        assert all(marking.marked for marking in mark_pages(tree, translations))
    if commits:
        _write_history(root, {name: (root / name).read_bytes() for name in files}, commits)
    return names


def _write_history(root, files, commits):
    """Each file starts with a draft sentence for each of its commits, and each commit removes one."""
    edited = random.Random(0).choices(list(files), k=commits - 1)
    left = dict.fromkeys(files, 0)
    for name in edited:
        left[name] += 1
    git(root, "init", "-q", "-b", "main")
    with subprocess.Popen(["git", "fast-import", "--quiet"], cwd=root, stdin=subprocess.PIPE) as process:
        for number, changed in enumerate([list(files), *([name] for name in edited)]):
            committer = f"Bench <bench@example.org> {1_700_000_000 + 3600 * number} +0000"
            process.stdin.write(f"commit refs/heads/main\ncommitter {committer}\ndata 4\nEdit\n".encode())
            for name in changed:
                data = files[name] + b"\nA draft sentence.\n" * left[name]
                left[name] -= 1
                process.stdin.write(b"M 644 inline %b\ndata %d\n%b\n" % (name.encode(), len(data), data))
    git(root, "read-tree", "HEAD")
