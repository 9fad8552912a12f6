"""Handwritten formulas and partial labels. `hmer-pll COMMAND --help` describes a command."""

import argparse
import ast
import runpy
import sys
from pathlib import Path


def main() -> None:
    """Run `hmer-pll COMMAND …` as `python -m hmer_pll.COMMAND …` does."""
    # A command's summary is read from its file, since importing them all would take a second.
    files = sorted(Path(__file__).parent.glob("[a-z]*.py"))
    docs = {file.stem: ast.get_docstring(ast.parse(file.read_bytes())) or "" for file in files}
    listed = "".join(f"\n  {name:11}{doc.splitlines()[0]}" for name, doc in docs.items())
    parser = argparse.ArgumentParser(
        "hmer-pll", None, f"{__doc__}\n{listed}", formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("name", nargs="?", choices=docs, metavar="COMMAND", help="one of those")
    if not (name := parser.parse_args(sys.argv[1:2]).name):
        return parser.print_help()
    del sys.argv[1]
    sys.path.append(str(Path.cwd()))  # where `python -m` finds a user's own package
    runpy.run_module(f"hmer_pll.{name}", run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    main()
