"""Computes versions of code from the code itself, so that nobody has to remember to raise one.

A version covers a module's syntax tree without docstrings, that of every module of this package that it
imports, however indirectly, and the versions of the libraries that those import.
"""

import ast
import hashlib
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.metadata import PackageNotFoundError, packages_distributions, version
from importlib.util import find_spec
from pathlib import Path

from delicious_assets.store.files import fingerprint
from delicious_assets.store.precompiled import precompiled

_PACKAGE = "delicious_assets"
_ROOT = Path(__file__).parents[2]
_OWN_SOURCE = Path(__file__).read_bytes()
# Settings are tracked by their values, so the module that assembles them decides no result.
_UNVERSIONED = {f"{_PACKAGE}.settings.model"}
# These libraries watch processes, load modules and keep files' comments. No row depends on their versions.
_UNVERSIONED_LIBRARIES = {"psutil", "lazy_loader", "tomlkit"}
# Searching the installed packages takes longer than all the rest.
_DISTRIBUTIONS = {
    "atproto_client": "atproto",
    "backports": "backports.zstd",
    "dateutil": "python-dateutil",
    "sklearn": "scikit-learn",
    "vl_convert": "vl-convert-python",
}


@dataclass(frozen=True)
class _Module:
    """The hash of a module's syntax and data files, and the modules that it imports."""

    digest: str
    imports: set[str]


@cache
def code_version(*modules: str) -> str:
    """Hash some modules, every module of this package that they import, and the libraries' versions."""
    own = closure(*modules)
    imported = {name.partition(".")[0] for module in own for name in _read_module(module).imports}
    libraries = imported - sys.stdlib_module_names - {_PACKAGE} - _UNVERSIONED_LIBRARIES
    return fingerprint({m: _read_module(m).digest for m in own}, {n: _library_version(n) for n in libraries})


def closure(*modules: str) -> set[str]:
    """Return the modules, and all modules of this package that they import directly or indirectly."""
    seen: set[str] = set()
    waiting = set(modules)
    while waiting:
        seen.add(module := waiting.pop())
        own = {name for name in _read_module(module).imports if name.partition(".")[0] == _PACKAGE}
        waiting |= own - seen - _UNVERSIONED
    return seen


@cache
def _library_version(name: str) -> str:
    """Return the installed version of the library that provides a top-level module, or ""."""
    try:
        return version(_DISTRIBUTIONS.get(name, name))
    except PackageNotFoundError:
        if not find_spec(name):
            return ""
        return " ".join(map(version, packages_distributions().get(name, [])))


@cache
def _read_module(module: str) -> _Module:
    """Hash one module of this package, and list what it imports."""
    file = _file_of(module)
    syntax, names = _syntax_and_imports(file)
    digest = hashlib.sha256(syntax.encode())
    if file.name == "__init__.py":
        # Templates, and any other data that a package holds.
        files = (path for path in file.parent.glob("[!.]*") if path.is_file())
        for data in sorted(path for path in files if path.suffix not in (".py", ".pyi", ".typed")):
            digest.update(data.read_bytes())
    # `from a import b` imports the module a.b if there is one, and otherwise a.
    imports = {
        f"{outer}.{inner}"
        if inner and outer.startswith(_PACKAGE) and _file_of(f"{outer}.{inner}").exists()
        else outer
        for outer, _, inner in (name.partition(":") for name in names.split())
    }
    # A lazy package imports what its stub names. The public API at the top is no part of any step.
    if module != _PACKAGE and file.name == "__init__.py" and (stub := file.with_suffix(".pyi")).exists():
        imports |= {module + name for name in re.findall(r"^from (\S+)", stub.read_text(), re.MULTILINE)}
    return _Module(digest.hexdigest(), imports)


def _syntax_and_imports(file: Path) -> tuple[str, str]:
    """Return the hash of a file's syntax tree, and its imports as one string.

    Parsing every file takes a second, so both are cached beside the file's bytecode.
    """
    source = file.read_bytes()

    def parse() -> dict[str, str]:
        """Parse the file, list its imports and hash what is left without docstrings."""
        tree = ast.parse(source)
        return {"imports": " ".join(_strip_and_list_imports(tree)), "syntax": fingerprint(ast.dump(tree))}

    outline = precompiled(file, "outline", hashlib.sha256(_OWN_SOURCE + source).hexdigest(), parse)
    return outline["syntax"], outline["imports"]


@cache
def _file_of(module: str) -> Path:
    """Return the source file of a module of this package."""
    path = _ROOT.joinpath(*module.split("."))
    return path / "__init__.py" if (path / "__init__.py").exists() else path.with_suffix(".py")


def _strip_and_list_imports(node: ast.AST) -> Iterator[str]:
    """Remove the docstrings under a statement, and yield what it imports when it runs."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        if node.level:
            raise ValueError(f"Relative imports are not versioned: `{ast.unparse(node)}`.")
        yield from (f"{node.module}:{alias.name}" for alias in node.names)
    elif isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        node.body = []
    for block in ("body", "orelse", "finalbody", "handlers", "cases"):
        if statements := getattr(node, block, None):
            statements[:] = [statement for statement in statements if not _is_docstring(statement)]
            for statement in statements:
                yield from _strip_and_list_imports(statement)


def _is_docstring(statement: ast.AST) -> bool:
    """Return whether a statement is a bare constant, as a docstring is."""
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
