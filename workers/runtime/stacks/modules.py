"""Which files and packages a JavaScript module imports, as a bundler would resolve them."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, cached_property
from itertools import islice

from workers.runtime.fileset import FileSet

SCRIPTS = (".js", ".mjs", ".cjs", ".ts", ".mts", ".cts", ".jsx", ".tsx")
IMPORT = re.compile(r"""(\bfrom\s*|\bimport\s*\(?\s*|\brequire\(\s*)(["'])([^"'\s]+)\2""")
PACKAGE = re.compile(r"(@[\w.-]+/)?[a-z0-9][\w.-]*(?=/|$)")
_ONLY_TYPES = re.compile(r"""(?m)^[ \t]*(?:(?:import|export)\s+type\s[^;"'=]*?from\s*["'][^"'\n]*["']|//.*)""")
_ALIAS = re.compile(r'"([^"*\n]*)(\*?)"\s*:\s*\[\s*"([^"*\n]*)')
_DIRECTIVE = re.compile(r"""(?:\s++|//[^\n]*+|/\*.*?\*/)*+["']use (client|server)["']""", re.DOTALL)


def directive(text: str) -> str:
    """`client` or `server`, for a module that opens by saying where it runs."""
    found = _DIRECTIVE.match(text)
    return found[1] if found else ""


def specifiers(text: str) -> list[str]:
    return [found[3] for found in IMPORT.finditer(_ONLY_TYPES.sub("", text))]


def packages_in(text: str) -> set[str]:
    return {found[0] for specifier in specifiers(text) if (found := PACKAGE.match(specifier))}


class Modules:
    def __init__(self, tree: FileSet, directory: str, local: Mapping[str, str]) -> None:
        """`local` has the folder of each package of the workspace."""
        self._tree = tree
        settings = tree.joined(posixpath.join(directory, name) for name in ("tsconfig.json", "jsconfig.json"))
        base = re.search(r'"baseUrl"\s*:\s*"([^"]*)"', settings)
        root = posixpath.join(directory, base[1] if base else "")
        paths = _ALIAS.findall(settings.partition('"paths"')[2].partition("}")[0])
        self._aliases = [(alias, posixpath.join(root, target)) for alias, _, target in paths]
        self._aliases += [(name, f"{folder}{within}") for name, folder in local.items() for within in ("", "/src")]
        self._aliases += [("", f"{root}/")] if base else []
        self.imported = cache(self._imported)

    def reached(self, roots: Iterable[str], ends: Iterable[str] = ()) -> set[str]:
        """The roots and all that they import. The imports of `ends` are not followed."""
        found, ends = set(roots), set(ends)
        waiting = list(found - ends)
        while waiting:
            new = self.imported(waiting.pop()) - found
            found |= new
            waiting += new - ends
        return found

    def resolved(self, specifier: str, importer: str) -> str | None:
        return next((name for name in self._meanings(specifier, importer) if name in self._tree), None)

    def in_another_case(self, importer: str) -> Iterator[tuple[str, str]]:
        """Each file that it imports under a name that differs only in case: that name, and the file's own."""
        for specifier in specifiers(self._tree.text(importer)):
            if not self.resolved(specifier, importer):
                names = (name for name in self._meanings(specifier, importer) if name.lower() in self._by_lower_case)
                yield from ((name, self._by_lower_case[name.lower()]) for name in islice(names, 1))

    @cached_property
    def _by_lower_case(self) -> dict[str, str]:
        return {name.lower(): name for name in self._tree.named(*SCRIPTS, ".json")}

    def _meanings(self, specifier: str, importer: str) -> Iterator[str]:
        if specifier.startswith("."):
            paths = [posixpath.join(posixpath.dirname(importer), specifier)]
        else:
            paths = [to + specifier[len(alias) :] for alias, to in self._aliases if specifier.startswith(alias)]
        for path in map(posixpath.normpath, paths):
            stem = re.sub(r"\.[cm]?jsx?$", "", path)
            yield from (path, *(f"{start}{end}" for start in (stem, f"{path}/index") for end in SCRIPTS))

    def with_relative_imports(self, name: str) -> str:
        """The module's text with its aliases resolved, which tsc leaves undone."""

        def relative(found: re.Match[str]) -> str:
            target = None if found[3].startswith(".") else self.resolved(found[3], name)
            if not (target and target.endswith(SCRIPTS)):
                return found[0]
            path = posixpath.relpath(posixpath.splitext(target)[0], posixpath.dirname(name) or ".")
            return f"{found[1]}{found[2]}./{path}.js{found[2]}"

        return IMPORT.sub(relative, self._tree.text(name))

    def _imported(self, name: str) -> set[str]:
        text = self._tree.text(name) if name.endswith((*SCRIPTS, ".mdx")) else ""
        return {found for specifier in specifiers(text) if (found := self.resolved(specifier, name))}
