"""What the rest of the site asks of MkDocs: the settings of mkdocs.yml, and pages in the theme."""

import sys
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import chdir, contextmanager, redirect_stdout
from pathlib import Path

from mkdocs.commands.build import build

from specmill.core.findings import Finding
from specmill.docs.tree import Tree
from specmill.site.extras import Extra, extras
from specmill.site.mkdocs.config import logged_findings, opaque_parts, read_config, site_settings
from specmill.site.mkdocs.internals import failed_plugin, forget_plugins
from specmill.site.mkdocs.plugin import SpecmillPlugin
from specmill.site.mkdocs.renderer import Renderer, failure
from specmill.site.output import MANIFEST, files_in, make_way
from specmill.site.pages.content import Content
from specmill.site.plan.origin import Origin
from specmill.site.plan.planning import Settings

_IF_A_PLUGIN_FAILS = 'If it works in `mkdocs build`, set `markdown = "mkdocs"` under [docs] in specmill.toml.'


@contextmanager
def started_in(root: Path) -> Iterator[None]:
    """Surrounds all use of MkDocs. Snippets and hooks take paths from the current folder, and may print."""
    with chdir(root), redirect_stdout(sys.stderr), warnings.catch_warnings():
        # awesome-pages goes by the order of the plugins, but ours set their own priorities.
        warnings.filterwarnings("ignore", 'The plugin "(specmill|i18n)" might not work')
        yield


class Backend:
    """Reads mkdocs.yml for a build into `out`. `site_url` stands in where the file gives no address."""

    def __init__(self, tree: Tree, out: Path, site_url: str = "") -> None:
        self._tree, self._out = tree, out
        forget_plugins()
        self._config, self.findings = read_config(tree, out)
        self._config.site_url = self._config.site_url or site_url or None
        self._config.strict = False
        if "specmill" not in self._config.plugins:
            self._config.plugins["specmill"] = SpecmillPlugin()
        plugin = self._config.plugins["specmill"]
        assert isinstance(plugin, SpecmillPlugin)
        self._plugin = plugin
        has_snippets = any(b"-8<-" in page.data for pages in tree.pages.values() for page in pages.values())
        self.opaque = opaque_parts(self._config, has_snippets)
        self.is_incremental = not (self.opaque or tree.is_for_mkdocs)
        """Whether single pages can be written. If not, use `build_whole`."""

    def settings(self, origin: Origin) -> Settings:
        return site_settings(self._config, self._tree, origin)

    def writer(self, content: Content) -> Renderer:
        self._plugin.start(self._config, content, driven=True)
        return Renderer(self._config, self._plugin, content)

    def try_out(self, content: Content) -> list[Finding]:
        """Builds enough to raise where the repo's settings, templates or plugins would fail a build.

        Code of the repo's own may fail on any page. Otherwise a translation that names no template uses
        nothing that its source and its language's home page do not.
        """
        site = content.site
        if not self.is_incremental or self._config.theme.custom_dir:
            return [each for each in self.build_whole(content) if each.level != "notice"]
        writer, pages = self.writer(content), list(site.pages())
        make_way(
            self._out, {*writer.theme_files(), *extras(content, lambda _: []), *(page.dest for page in pages)}
        )
        written = writer.write(
            [
                page
                for page in pages
                if not page.address
                or (page.document and (page.edition is site.base or b"template" in page.document.data))
            ]
        )
        return [finding for page in written.values() for finding in page.findings]

    def build_whole(self, content: Content, *, is_preview: bool = False) -> list[Finding]:
        """Runs `mkdocs build`, and gives what it warned of. A MkDocs site's preview has its drafts."""
        config, path = self._config, self._tree.layout.mkdocs.path
        self._plugin.start(config, content, driven=False)
        has_drafts = is_preview and self._tree.is_for_mkdocs
        # MkDocs empties its folder first, and ours may hold files of the user's.
        with tempfile.TemporaryDirectory() as folder, logged_findings(path) as findings:
            config.site_dir = folder
            try:
                config.plugins.on_startup(command="serve" if has_drafts else "build", dirty=False)
                try:
                    build(config, serve_url="/" if has_drafts else None)
                finally:
                    config.plugins.on_shutdown()
            except (Exception, SystemExit) as error:
                page = self._plugin.current and self._plugin.current.document
                plugin = failed_plugin(error, config)
                fix = _IF_A_PLUGIN_FAILS if plugin and not self._tree.is_for_mkdocs else None
                raise failure(error, page.path if page else path, findings, plugin, fix) from error
            files = files_in(Path(folder))
            del files[MANIFEST]
            make_way(self._out, files)
            for name, file in files.items():
                Extra.copy_of(file).write(self._out, name)
        if self.opaque and not self._tree.is_for_mkdocs:
            message = (
                f"Every page is built every time, because specmill cannot know what {self.opaque[0]} reads."
            )
            findings.insert(0, Finding("build-whole", message, path, level="notice"))
        return findings
