"""The command line's grammar, and the call of the command that it names."""

from __future__ import annotations

import argparse
import inspect
import io
import sys
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn

import pacbound
from pacbound._base.reports import printable
from pacbound._evaluation.options import GAP_CHOICES, REPEAT_CHOICES
from pacbound._evaluation.threshold import GUARANTEES
from pacbound._inference.certify.methods import METHODS as CERTIFY_METHODS
from pacbound._inference.data.groups import AVERAGES
from pacbound._inference.transduce.methods import METHODS as TRANSDUCE_METHODS
from pacbound.cli import _commands, _transduce
from pacbound.cli._inputs import in_flags

TABLES = "CSV or other delimited text, .jsonl, .parquet, .xlsx or .npy"
EXPERIMENTS = (
    "toy, fast-rates, selection, improvement, widths, least-squares, vc-dimension or trees; "
    "or talks, which runs localization, adaptation, improvement-rate, heavy-tails and deviations"
)


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)  # a new flag must not break an old command

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"pacbound: error: {message} (see {self.prog} --help)\n")


def _at_least(least: int) -> Callable[[str], int]:
    def count(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise argparse.ArgumentTypeError(f"must be a whole number from {least}, not {text!r}")
        return int(text)

    return count


def _default_of(function: Callable[..., object], keyword: str, about: str = "") -> dict[str, Any]:
    """For a flag whose default is the library's."""
    default = inspect.signature(function).parameters[keyword].default
    return {"default": default, "help": f"{about}default: {default}"}


def _command(commands: Any, name: str, run: Any, summary: str) -> argparse.ArgumentParser:
    command = commands.add_parser(name, help=summary, description=summary)
    command.set_defaults(run=run)
    command.add_argument("--json", action="store_true", help="print the result's to_dict()")
    command.add_argument("--workers", type=_at_least(1), metavar="N", help="default: all CPUs")
    return command


def _reading(commands: Any, name: str, run: Any, summary: str) -> argparse.ArgumentParser:
    command = _command(commands, name, run, summary)
    delta = _default_of(pacbound.certify, "delta", "the failure probability; ")
    command.add_argument("--delta", type=float, **delta)
    command.add_argument("--plot", type=Path, metavar="FILE", help="save a figure")
    add = command.add_argument_group("reading the file").add_argument
    add("--header", action=argparse.BooleanOptionalAction, help="whether there is a row of names")
    add("--skip-rows", type=_at_least(0), metavar="N", help="lines to skip at the top")
    add("--skip-footer", type=_at_least(0), metavar="N", help="rows to leave out at the end")
    add("--example", action="append", metavar="COLUMN", help="it names the example; repeatable")
    add("--ignore", action="append", metavar="COLUMN", help="a name or number; in logs, a setting")
    add("--delimiter", metavar="CHARACTER", help="one character, or 'tab'")
    add("--decimal", choices=[".", ","], metavar="MARK", help="'.' or ','")
    add("--encoding", metavar="NAME", help="default: UTF-8, UTF-16 or Windows-1252, as fits")
    add("--sheet", metavar="NAME", help="of a workbook that has several")
    return command


def _on_file(commands: Any, name: str, run: Any, summary: str) -> argparse.ArgumentParser:
    command = _reading(commands, name, run, summary)
    command.add_argument("file", type=Path, help=TABLES)
    case = "whether Late and late are one label"
    command.add_argument("--ignore-case", action=argparse.BooleanOptionalAction, help=case)
    return command


def _add_range(command: argparse.ArgumentParser) -> None:
    ends = {"type": float, "nargs": 2, "default": (0, 1), "metavar": ("LOW", "HIGH")}
    command.add_argument("--loss-range", **ends, help="default: 0 1")  # type: ignore[arg-type]


def _on_losses(
    commands: Any, name: str, run: Any, summary: str, any_design: bool = False
) -> argparse.ArgumentParser:
    """With `any_design`, the command also takes strata, and clusters that count by size."""
    command = _reading(commands, name, run, summary)
    add, logs = command.add_argument, "logs of lm-evaluation-harness or Inspect; or a folder"
    add("files", type=Path, nargs="+", metavar="FILE", help=f"{TABLES}; {logs}")
    direction = "whether higher is better, as where 1 means correct; needed unless a log says"
    add("--scores", action=argparse.BooleanOptionalAction, help=direction)
    add("--transpose", action="store_true", help="the file has models in rows")
    add("--seed", type=int, help="other draws for a randomised bound; fix it in advance")
    _add_range(command)
    add = command.add_argument_group("long tables, logs, repeats and gaps").add_argument
    add("--model", action="append", metavar="COLUMN", help="it names the model; repeatable")
    add("--value", action="append", metavar="NAME", help="the results' column, metric or scorer")
    add("--group", metavar="COLUMN", help="clusters, where only those are independent")
    if any_design:
        add("--largest-group", type=int, metavar="N", help="known in advance; they count by size")
        add("--stratum", metavar="COLUMN", help="fixed tasks, to average over; in logs, 'task'")
        add("--stratum-weights", choices=list(AVERAGES), help="default: equal")
    add("--per-example-mean", action="store_true", help="even if a log reports another figure")
    add("--repeats", choices=REPEAT_CHOICES, help="of one example's several results")
    add("--missing", choices=GAP_CHOICES, help="what to do with gaps; default: refuse")
    for flag, meaning in (("na", "is a gap"), ("true", "is 1"), ("false", "is 0")):
        add(f"--{flag}-values", action="append", metavar="CELL", help=f"it {meaning}; repeatable")
    return command


def _replicated(commands: Any, name: str, run: Any, summary: str) -> argparse.ArgumentParser:
    command = _command(commands, name, run, summary)
    add = command.add_argument
    add("--folder", type=Path, help="where to save and resume (pacbound-results/NAME)")
    add("--seed", type=int, help="for the replications' draws")
    add("--scheduler", metavar="ADDRESS", help="a Dask scheduler; default: this machine")
    trust = "add to rows that other versions of pacbound or NumPy saved, without checking them"
    add("--trust-folder", action="store_true", default=None, help=trust)
    add("--quiet", action="store_true", help="no progress bar")
    return command


def _add_comparisons(commands: Any) -> None:
    summary = "Bound every model's rank, and the leader's true risk and regret."
    add = _on_losses(commands, "rank", _commands.rank, summary, any_design=True).add_argument
    add("--intervals", action="store_true", help="give each model an interval for its score too")
    add("--format", default="text", choices=["text", "markdown", "latex", "csv"])

    summary = "Bound the difference between two models that were chosen in advance."
    command = _on_losses(commands, "difference", _commands.difference, summary, any_design=True)
    pair_help = "names, or numbers from 1; without it, each of two paths is one model"
    command.add_argument("--pair", nargs=2, metavar=("A", "B"), help=pair_help)
    margin_help = (
        "how much worse than A the model B may be. Exits 0 on pass, 1 on fail, 3 if undecided"
    )
    command.add_argument("--margin", type=float, metavar="M", help=margin_help)

    summary = "List the models that can still be the best."
    command = _on_losses(commands, "best-set", _commands.best_set, summary, any_design=True)
    intervals_help = "bound the differences too; the set is then larger"
    command.add_argument("--intervals", action="store_true", help=intervals_help)


def _add_certificates(commands: Any) -> None:
    summary = "Bound the best model's true risk."
    add = _on_losses(commands, "certify", _commands.certify, summary, any_design=True).add_argument
    methods = ["auto", *CERTIFY_METHODS]
    add("--method", choices=methods, metavar="NAME", help=", ".join(methods))

    summary = "Tabulate all the bounds."
    add = _on_losses(commands, "compare", _commands.compare, summary).add_argument
    add("--full-delta", action="store_true", help="do not split delta: none may then be chosen")

    summary = "Select a model, and bound how far it is from the best."
    add = _on_losses(commands, "select", _commands.select, summary).add_argument
    add("--rule", choices=["minimax", "catoni"], **_default_of(pacbound.select, "rule"))
    add("--minimisers", action="store_true", help="enter each family's empirical minimiser too")
    add("--models", metavar="A,A,B", help="the family of each column; default: each its own")

    summary = "Find where to cut a scorer so that one of its rates is guaranteed."
    add = (command := _on_file(commands, "threshold", _commands.threshold, summary)).add_argument
    add("--score", required=True, metavar="COLUMN", help="higher values are flagged")
    add("--target", required=True, metavar="COLUMN", help="the labels; for risk, the losses")
    add(
        "--control",
        required=True,
        choices=list(GUARANTEES),
        type=lambda name: name.replace("-", "_"),
    )
    add("--level", required=True, type=float, help="a least precision, or a most for the others")
    add("--positive", metavar="LABEL", help="the label to flag, if the labels are not 0/1")
    _add_range(command)

    summary = "Fit a decision stump or tree, and bound its error on the test rows."
    add = _on_file(commands, "transduce", _transduce.transduce, summary).add_argument
    add("--target", required=True, metavar="COLUMN", help="the labels; blank ones mark test rows")
    add("--test-fraction", type=float, metavar="F", help="of a fully labelled file (0.5)")
    add("--seed", type=_at_least(0), help="another random split; fix it in advance")
    add("--method", choices=list(TRANSDUCE_METHODS), **_default_of(pacbound.transduce, "method"))
    add("--positive", metavar="LABEL", help="this label against all the others")
    add("--feature", action="append", metavar="COLUMN", help="repeatable; default: all but ids")
    order = "for dates such as 11/04/2024, where none shows the order"
    add("--day-first", action=argparse.BooleanOptionalAction, help=order)
    add("--depth", type=int, metavar="D", help="fit the best tree of this depth, not a stump")
    add("--bins", type=int, metavar="N", help="quantiles of each feature, for a tree (32)")
    add("--predictions", action="store_true", help="the other columns are models' predicted labels")


def _add_experiments(commands: Any) -> None:
    add = _replicated(
        commands, "experiment", _commands.experiment, "Run or resume an experiment."
    ).add_argument
    add("name", help=EXPERIMENTS)
    add("--replications", type=int, metavar="N", help="for each setting")
    add("--sizes", type=int, nargs="+", metavar="N", help="the sample sizes")
    add("--plot", type=Path, metavar="FILE", help="default: figure.png in the folder")

    summary = "Check by simulation that each certificate fails at most as often as it says."
    add = _replicated(commands, "coverage", _commands.coverage, summary).add_argument
    add("--trials", type=int, metavar="N", help="for each bound")
    add("--delta", type=float, help="failure probability")
    add("--only", nargs="+", metavar="BOUND", help="default: all")
    add("--plot", type=Path, metavar="FILE", help="default: figure.png in the folder")


def parser() -> argparse.ArgumentParser:
    top = _Parser(prog="pacbound", description="Which model to take, and how bad it can be.")
    top.add_argument("--version", action="version", version=f"pacbound {pacbound.__version__}")
    commands = top.add_subparsers(required=True, metavar="COMMAND")
    _add_comparisons(commands)
    _add_certificates(commands)
    _add_experiments(commands)
    return top


def parse_and_run(argv: Sequence[str] | None) -> int:
    arguments = parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for names that the terminal lacks
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_: print(
            "warning:", printable(in_flags(str(message), arguments)), file=sys.stderr
        )
        status = arguments.run(arguments) or 0
    print(end="", flush=True)  # or a failure to write would only show as the interpreter exits
    return status
