"""Writes the logs that test_real_logs.py reads, with the real tools. It needs no network.

    pip install inspect-ai lm-eval
    python tests/evaluation/logs/tools/write_logs.py [SEED [ARCHIVE]]

The test reads another archive if PACBOUND_TEST_LOGS names one.
"""

import contextlib
import importlib
import json
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
TOOLS = ("inspect", "lm_eval")


def shorten(path, scratch):
    """Drops the transcripts, which are most of the size, and the paths in tracebacks."""
    log = json.loads(path.read_bytes())
    if path.parent.name != "edited":  # which is known by its transcript
        for sample in log.get("samples", ()):
            sample.update(events=[], messages=[], output={})
    text = json.dumps(log).replace(sys.prefix, ".").replace(scratch, ".")
    path.write_text(text, encoding="utf-8")


def without_owner(member):
    return member.replace(mtime=0, uid=0, gid=0, uname="", gname="", deep=False)


def main(seed=0, archive=HERE.parent / "logs.tar.xz"):
    archive, figures = Path(archive).resolve(), {}
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        sys.path.insert(0, scratch)
        for tool in TOOLS:
            shutil.copy(HERE / f"run_{tool}.py", scratch)  # a log records where its task's file is
            figures[tool] = importlib.import_module(f"run_{tool}").write_all(Path(tool), int(seed))
        for path in Path("inspect").rglob("*.json"):
            shorten(path, scratch)
        Path("figures.json").write_text(json.dumps(figures), encoding="utf-8")
        with tarfile.open(archive, "w:xz") as packed:
            for name in (*TOOLS, "figures.json"):
                packed.add(name, filter=without_owner)


if __name__ == "__main__":
    main(*sys.argv[1:])
