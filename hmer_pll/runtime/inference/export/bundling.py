"""Copying the code that an export's script runs, so that its folder needs no other of ours."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

# Not the package's own name, so that a program may import both.
PACKAGE = "hmer_pll_onnx"
_ROOT = Path(__file__).parents[3]
_OWN_IMPORT = re.compile(r"^(\s*from )hmer_pll\b", re.MULTILINE)


def bundle(script: Path, name: str) -> dict[str, bytes]:
    """The files to write: the script under that name, and each module of ours that it needs."""
    files = {f"{PACKAGE}/__init__.py": b""}
    waiting = {name: script}
    while waiting:
        name, path = waiting.popitem()
        text = path.read_text("utf-8")
        files[name] = _OWN_IMPORT.sub(rf"\1{PACKAGE}", text).encode()
        for module in _imported(ast.parse(text)):
            packages = (folder / "__init__.py" for folder in (module, *module.parents[:-1]))
            for source in (module.with_suffix(".py"), *packages):
                copy = f"{PACKAGE}/{source.as_posix()}"
                if copy not in files and source.name in _names_in(_ROOT / source.parent):
                    waiting[copy] = _ROOT / source
    return files


def _names_in(folder: Path) -> set[str]:
    """A folder's modules as spelt. On macOS and Windows, `Reader` would open `reader.py`."""
    return {path.name for path in folder.glob("*.py")}


def _imported(node: ast.AST) -> Iterator[Path]:
    """The modules of ours that the code imports when it runs, as paths below the package."""
    if isinstance(node, ast.ImportFrom) and node.module and node.module.startswith("hmer_pll."):
        path = Path(*node.module.split(".")[1:])
        yield from (path, *(path / alias.name for alias in node.names))
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from _imported(child)
