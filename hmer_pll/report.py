"""Tabulate and plot runs. Those that differ in their seed alone are averaged.

Writes report/results.csv, results.md and curves.png into the first folder.
"""

import logging
import sys
from collections.abc import Sequence

from hmer_pll.core.io.files import require_writable, write_bytes, write_text
from hmer_pll.core.tables.writing import write_csv
from hmer_pll.runtime.cli import command
from hmer_pll.runtime.report.figure import draw_report
from hmer_pll.runtime.report.groups import distinguishing_settings, group_runs
from hmer_pll.runtime.report.paired import error_tables, uncertainty
from hmer_pll.runtime.report.runs import find_runs
from hmer_pll.runtime.report.tables import booktabs, csv_rows, markdown, names_of, paper_rows


def main(arguments: Sequence[str]) -> None:
    parser = command.parser("report", __doc__, "outputs/papi_demo")
    command.add_path(parser, "folders", "DIR", "runs or sweeps", nargs="+")
    folders = parser.parse_args(arguments).folders

    groups = group_runs(find_runs(folders))
    require_writable(out := folders[0] / "report")
    settings = distinguishing_settings(groups)
    names, tests = names_of(groups, settings), uncertainty(groups)
    headlines = paper_rows(groups, names, tests)
    table = markdown(headlines, groups, any(tests))
    sheets = {"results.csv": csv_rows(groups, names, tests)} | error_tables(groups, names)
    for name, rows in sheets.items():
        write_csv(out / name, rows)
    write_text(out / "results.tex", booktabs(headlines, len(settings)))
    write_text(out / "results.md", table)
    write_bytes(out / "curves.png", draw_report(groups, settings))
    print(table, end="")
    logging.getLogger("hmer_pll").info("The tables and curves are in %s", out)


if __name__ == "__main__":
    sys.exit(command.run(main, sys.argv[1:]))
