"""Which source file imports which, in Python and in Rust, read from the text alone."""

import ast
import re
from dataclasses import dataclass, field


def python_imports(package):
    """Each file's imports from its own package, even those inside a function."""
    files = {}
    for path in sorted([*package.rglob("*.py"), *package.rglob("*.pyi")]):
        parts = path.relative_to(package.parent).with_suffix("").parts
        files[parts[:-1] if parts[-1] == "__init__" else parts] = path

    def imported(path):
        folder = path.relative_to(package.parent).parts[:-1]
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from (tuple(it.name.split(".")) for it in node.names)
            elif isinstance(node, ast.ImportFrom):
                start = folder[: len(folder) + 1 - node.level] if node.level else ()
                module = (*start, *(node.module.split(".") if node.module else ()))
                for it in node.names:
                    yield (*module, it.name) if (*module, it.name) in files else module

    return {
        path: {files[name] for name in imported(path) if name in files} - {path}
        for path in files.values()
    }


def rust_imports(source):
    """Each file's imports from its own crate, whose `src` folder is `source`.

    An import is a `use` or a path, followed through re-exports to the file that defines the name.
    `mod x;` and `pub use` are none in themselves, and code for tests is left out.
    """
    crate = _Crate(source)
    imports = {module.file: set() for module in crate.modules.values()}
    for name, module in crate.modules.items():
        targets = [crate.follow(name, path) for path in module.paths]
        found = {home for home, is_item in filter(None, targets) if is_item}
        imports[module.file] |= {crate.modules[home].file for home in found} - {module.file}
    return imports


_TOKEN = re.compile(
    r"""(?P<skipped> //[^\n]* | /\*.*?\*/ | [bc]?r(?P<hashes>\#*)".*?"(?P=hashes)
                   | [bc]?"(?:\\.|[^"\\])*" | b?'(?:\\.[^']*|[^'\\])' )
        | \w+ | :: | \.\. | \S""",
    re.VERBOSE | re.DOTALL,
)
_DEFINERS = {"struct", "enum", "union", "trait", "type", "fn", "const", "static"}
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_FOR_TESTS = ["#", "[", "cfg", "(", "test", ")", "]"]


@dataclass
class _Module:
    file: object
    defined: set = field(default_factory=set)
    aliases: dict = field(default_factory=dict)
    """The path behind each name that a `use` brings in."""
    globs: list = field(default_factory=list)
    paths: list = field(default_factory=list)


class _Crate:
    def __init__(self, source):
        self.modules = {}
        self._for_tests = set()
        files = {module_of(path.relative_to(source)): path for path in source.rglob("*.rs")}
        for name, path in sorted(files.items()):
            if not any(name[:depth] in self._for_tests for depth in range(len(name) + 1)):
                found = _TOKEN.finditer(path.read_text(encoding="utf-8"))
                tokens = [it[0] for it in found if not it["skipped"]]
                self._read(name, path, tokens)
                # A macro that turns a list of names into paths uses each child in that list.
                if re.search(r"\$ (?!crate )\w+ ::", " ".join(tokens)):
                    listed = {tokens[at - 1] for at, it in enumerate(tokens) if it in ",}])"}
                    children = [it for it in listed if (*name, it) in files]
                    self.modules[name].paths += [[it, "*"] for it in children]

    def follow(self, start, path, seen=frozenset()):
        """The module where a path ends, and whether at an item in it. None outside the crate."""
        here = start
        for step, word in enumerate(path):
            if word in ("crate", "super", "self"):
                here = {"crate": (), "super": here[:-1], "self": here}[word]
            elif found := self._look_up(here, word, seen):
                here, is_item = found
                if is_item:
                    return found
            elif step == 0 or word in self.modules[here].aliases:
                return None
            else:  # A glob, or a name that a macro defines.
                return here, True
        return here, False

    def _look_up(self, here, word, seen):
        if (here, word) in seen:
            return None
        module, seen = self.modules[here], seen | {(here, word)}
        if (*here, word) in self.modules:
            return (*here, word), False
        if word in module.aliases:
            return self.follow(here, module.aliases[word], seen)
        if word in module.defined:
            return here, True
        for glob in module.globs:
            home, is_item = self.follow(here, glob, seen) or (None, True)
            if not is_item and (found := self._look_up(home, word, seen)):
                return found
        return None

    def _read(self, name, file, tokens):
        module = self.modules[name] = _Module(file)
        at = depth = 0
        while at < len(tokens):
            word, before, after = tokens[at], tokens[at - 1] if at else "", tokens[at + 1 : at + 3]
            end = at + 1
            if tokens[at : at + len(_FOR_TESTS)] == _FOR_TESTS:
                end = _item_end(tokens, at + len(_FOR_TESTS))
                if tokens[end - 3 : end : 2] == ["mod", ";"]:
                    self._for_tests.add((*name, tokens[end - 2]))
            elif word == "mod" and after[1:] == ["{"]:
                end = _group_end(tokens, at + 2)
                self._read((*name, after[0]), file, tokens[at + 3 : end - 1])
            elif word == "use" and after[0] != "<":
                end = tokens.index(";", at)
                for path, alias in _use_tree(tokens[at + 1 : end], []):
                    if alias == "*":
                        module.globs.append(path[:-1])
                    elif depth == 0 or alias not in module.aliases:
                        module.aliases[alias] = path
                    if before not in ("pub", ")"):
                        module.paths.append(path)
            elif before in _DEFINERS and word.isidentifier() and tokens[at - 2] not in ("'", "*"):
                if depth == 0:
                    module.defined.add(word)
            elif word.isidentifier() and before not in (".", "::"):
                while tokens[end : end + 1] == ["::"] and tokens[end + 1].isidentifier():
                    end += 2
                # One word in lower case is a variable or a field, unless it is called.
                if end > at + 1 or word[0].isupper() or after[:1] in (["("], ["!"], ["::"]):
                    module.paths.append(tokens[at:end:2])
            depth += {"{": 1, "}": -1}.get(word, 0)
            at = end


def module_of(path):
    """The module that a file holds, given its path under `src`."""
    parts = path.with_suffix("").parts
    return parts[:-1] if parts[-1] == "mod" or parts in [("lib",), ("main",)] else parts


def _group_end(tokens, at):
    """Just past the bracket that closes the one at `at`."""
    closer, at = _CLOSERS[tokens[at]], at + 1
    while tokens[at] != closer:
        at = _group_end(tokens, at) if tokens[at] in _CLOSERS else at + 1
    return at + 1


def _item_end(tokens, at):
    """Just past the item, statement or field that starts at `at`."""
    is_item = False
    while tokens[at] not in (";", "{", "}", ")") and (is_item or tokens[at] != ","):
        is_item |= tokens[at] in _DEFINERS | {"impl", "let"}
        at = _group_end(tokens, at) if tokens[at] in _CLOSERS else at + 1
    return _group_end(tokens, at) if tokens[at] == "{" else at + (tokens[at] in ";,")


def _use_tree(tokens, prefix):
    """Each path in a `use`, with the name that it gets."""
    if "{" not in tokens:
        words = [it for it in tokens if it not in ("::", "$")]
        path = [*prefix, *(words[:-2] if "as" in words else words)]
        path = path[:-1] if path[-1] == "self" else path
        yield path, words[-1] if "as" in words else path[-1]
        return
    start = at = tokens.index("{") + 1
    prefix = [*prefix, *filter(str.isidentifier, tokens[:start])]
    while at < len(tokens):
        if tokens[at] in (",", "}"):
            if at > start:
                yield from _use_tree(tokens[start:at], prefix)
            start = at + 1
        at = _group_end(tokens, at) if tokens[at] == "{" else at + 1
