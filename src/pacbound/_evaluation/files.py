"""Finds the files, and sends each to its reader."""

from __future__ import annotations

import codecs
import contextlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pacbound._base.extras import optional
from pacbound._evaluation.limits import check_cells, parse_json, progress, unpacked
from pacbound._evaluation.logs import inspect_ai, lm_eval
from pacbound._evaluation.logs.runs import Run
from pacbound._evaluation.options import Options
from pacbound._evaluation.tables import frames, text, workbook
from pacbound._evaluation.tables.table import Table

RECORDS = (".json", ".jsonl", ".jsonlines", ".ndjson")
PARQUET = (".parquet", ".pq")
SUFFIXES = (".csv", ".tsv", ".xlsx", ".eval", *PARQUET, *RECORDS)  # those read in a folder
NOT_READ = dict.fromkeys((".zip", ".bz2", ".xz", ".zst", ".7z", ".tar", ".tgz"), "unpack it first")
NOT_READ |= dict.fromkeys((".xls", ".ods"), "save it as .xlsx or .csv")
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # with more to choose from, text gets garbled
# The first that decodes is taken. A sample would be judged as prose, which a table is not.
NO_SAMPLE = {"chunk_size": 0, "preemptive_behaviour": False}


def _kind(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _as_utf8(path: Path, options: Options) -> tuple[bytes, list[str]]:
    """With a note, if the encoding is a guess."""
    content, encoding, notes = unpacked(path), options.encoding, []
    if encoding is None and not content.isascii():  # decoding a large file takes long
        from_bytes = optional("charset_normalizer").from_bytes
        guess = from_bytes(content, cp_isolation=ENCODINGS, **NO_SAMPLE).best()
        if guess is None or guess.encoding != "utf_8":
            encoding = guess.encoding if guess else "utf-8"  # which then says where it fails
            notes.append(f"{path.name} was read as {encoding}; see {options.name('encoding')}.")
    try:
        content = content.decode(encoding).encode() if encoding else content
        if b"\0" in content:
            raise UnicodeError("it holds NUL characters")
    except (UnicodeError, LookupError) as error:
        advice = options.name("encoding")
        raise ValueError(f"{path} cannot be read as text ({error}); name its {advice}") from None
    return content.removeprefix(codecs.BOM_UTF8), notes


@contextlib.contextmanager
def _as_documented(path: Path, tool: str) -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, AttributeError, ArithmeticError, ValueError) as error:
        if isinstance(error, ValueError) and str(path.parent) in str(error):  # a refusal of ours
            raise
        raise ValueError(f"{path} is not laid out as {tool} writes it ({error!r})") from None


def _open_records(path: Path, content: bytes, options: Options) -> Table | Run | None:
    if _kind(path) != ".json":
        return frames.lines_table(path, content, options)
    if inspect_ai.is_inspect_log(parsed := parse_json(content, str(path))):
        with _as_documented(path, "Inspect"):
            return inspect_ai.json_run(path, parsed, options)
    if isinstance(parsed, list) and all(isinstance(record, dict) for record in parsed):
        return frames.records_table(path, enumerate(parsed, 1), options)
    return None


def _open(path: Path, options: Options) -> Table | Run | None:
    """None for JSON that is neither a log nor a list of records."""
    suffix = _kind(path)
    if suffix in NOT_READ:
        raise ValueError(f"{path} is a {suffix} file, which is not read; {NOT_READ[suffix]}")
    if name := lm_eval.SAMPLES_NAME.fullmatch(path.name):
        with _as_documented(path, "lm-evaluation-harness"):
            return lm_eval.lm_eval_run(path, name[1], name[2], options)
    if suffix == ".eval":
        with _as_documented(path, "Inspect"):
            return inspect_ai.archive_run(path, options)
    if suffix in PARQUET:
        return frames.parquet_table(path, [path], options)
    if suffix == ".npy":
        return frames.array_table(path, options)
    if suffix in (".xlsx", ".xlsm"):
        return workbook.workbook_table(path, options)
    content, notes = _as_utf8(path, options)
    if suffix in RECORDS:
        return _open_records(path, content, options)
    table = text.text_table(str(path), content, options)
    table.notes += notes
    return table


def checked(table: Table, options: Options) -> Table:
    """Without its footer, and of a size that can be built."""
    table.n_rows -= options.skip_footer
    if table.n_rows <= 0 or not table.width:
        raise ValueError(f"{table.source} has no {'columns' if table.n_rows > 0 else 'rows'}")
    advice = f"{options.name('value')} names the columns to use"
    check_cells(table.source, table.n_rows, len(options.value) or table.width, advice, table.stored)
    return table


def read_table(path: Path, options: Options) -> Table:
    if not isinstance(table := _open(path, options), Table):
        raise ValueError(f"{path} is not a table")
    return checked(table, options)


def _in_folder(folder: Path) -> list[Path]:
    files = [
        path
        for path in sorted(folder.rglob("*"))
        if _kind(path) in SUFFIXES
        and path.is_file()
        and not (path.suffix == ".gz" and path.with_suffix("").exists())
        and not any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts)
    ]
    if not files:
        raise ValueError(f"{folder} has no file that ends in {', '.join(SUFFIXES)}")
    return files


def _files(paths: Sequence[Path]) -> dict[Path, bool]:
    """Each file once, and whether it was asked for by name."""
    found: dict[Path, tuple[Path, bool]] = {}
    for given in paths:
        for path in _in_folder(given) if given.is_dir() else [given]:
            samples = lm_eval.samples_beside(path) if lm_eval.is_results(path) else []
            for file in samples or [path]:
                found.setdefault(file.resolve(), (file, path is given))
    return dict(found.values())


def _by_source(files: list[Path]) -> dict[Path, list[Path]]:
    """Parquet files in several partitions, such as mode=open/, are one table."""
    roots = {
        file: next(folder for folder in file.parents if "=" not in folder.name)
        for file in files
        if _kind(file) in PARQUET and "=" in file.parent.name
    }
    partitions = Counter({file.parent: root for file, root in roots.items()}.values())
    sources = defaultdict(list)
    for file in files:
        is_part = file in roots and partitions[roots[file]] > 1
        sources[roots[file] if is_part else file].append(file)
    return sources


def _why_unused(path: Path, found: Table | Run | None, beside_logs: bool) -> str | None:
    if isinstance(found, Table):
        return "is a table, and cannot be read together with logs" if beside_logs else None
    if isinstance(found, Run):
        return None if found.entries else "holds no samples, so it has no result for each example"
    if lm_eval.is_results(path):
        return "has no samples files beside it; lm-evaluation-harness needs --log_samples"
    return "is neither an Inspect log nor a list of records"


def open_all(paths: Sequence[Path], notes: list[str], options: Options) -> list[Any]:
    """The tables or the runs. The other files of a folder are added to the `notes`."""
    is_named = _files(paths)
    opened: dict[Path, Table | Run | None] = {}
    for source, files in progress(paths[0], _by_source(list(is_named)).items()):
        if files == [source]:
            opened[source] = _open(source, options)
        else:
            opened[source] = frames.parquet_table(source, files, options)
    has_logs = any(isinstance(found, Run) and found.entries for found in opened.values())
    reasons = {path: _why_unused(path, found, has_logs) for path, found in opened.items()}
    for path, reason in reasons.items():
        if reason and (is_named.get(path) or all(reasons.values())):
            raise ValueError(f"{path} {reason}")
        if reason:
            notes.append(f"{path.name} was skipped: it {reason}.")
            del opened[path]
    return [checked(x, options) if isinstance(x, Table) else x for x in opened.values()]
