"""Copying the code that an export's script runs, so that its folder needs no other of ours."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

import hmer_pll

# Not the package's own name, so that a program may import both.
PACKAGE = "hmer_pll_onnx"
_ROOT = Path(hmer_pll.__file__).parent
_OWN_IMPORT = re.compile(r"^(\s*from )hmer_pll\b", re.MULTILINE)


def bundle(script: Path, name: str) -> dict[str, bytes]:
    """The script under that name, and a package of all the modules of ours that it needs."""
    files: dict[str, bytes] = {}
    waiting = {name: script}
    while waiting:
        name, path = waiting.popitem()
        text = path.read_text("utf-8")
        files[name] = _OWN_IMPORT.sub(rf"\1{PACKAGE}", text).encode()
        for module in _imported(ast.parse(text)):
            if (source := _ROOT / f"{module}.py").is_file():
                copy = f"{PACKAGE}/{module}.py"
                waiting |= {} if copy in files else {copy: source}
    packages = {folder for name in files for folder in Path(name).parents[:-1]}
    return files | {f"{folder.as_posix()}/__init__.py": b"" for folder in packages}


def _imported(node: ast.AST) -> Iterator[str]:
    """As paths below the package. What only a type checker imports does not count."""
    if isinstance(node, ast.ImportFrom) and node.module and node.module.startswith("hmer_pll."):
        path = node.module.removeprefix("hmer_pll.").replace(".", "/")
        yield from (path, *(f"{path}/{alias.name}" for alias in node.names))
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from _imported(child)
