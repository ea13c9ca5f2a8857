"""Applies each change to a copy of the installed package, and expects the tests to fail.

python tests/validity/mutations [WORD ...]      only the changes whose name holds a word
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from changes import CHANGES

import pacbound

ROOT = Path(__file__).parents[3]
TESTS_FAILED = 1  # any other status of pytest means that they did not run


def escapes(change):
    """What should have noticed the change, and did not."""
    with tempfile.TemporaryDirectory() as scratch:
        package = shutil.copytree(Path(pacbound.__file__).parent, Path(scratch, "pacbound"))
        source = (package / change.file).read_text(encoding="utf-8")
        if source.count(change.old) != 1:
            return ["the source, which no longer holds that text once"]
        (package / change.file).write_text(source.replace(change.old, change.new), "utf-8")

        def run(module, arguments):
            command = [sys.executable, "-m", module, *arguments.split()]
            environment = os.environ | {"PYTHONPATH": scratch}
            return subprocess.run(
                command, cwd=ROOT, env=environment, capture_output=True, text=True
            )

        tested = run("pytest", f"-x -q --tb=line -p no:cacheprovider {change.tests}")
        # A change that only crashes would prove nothing.
        is_caught = any(sign in tested.stdout for sign in ("assert", "Assertion", "DID NOT RAISE"))
        missed = [] if tested.returncode == TESTS_FAILED and is_caught else ["its tests"]
        if change.coverage:
            options = f"--trials 200 --workers 1 --quiet --json --folder {scratch}/results"
            output = run("pacbound", f"coverage {options} --only {change.coverage}").stdout
            table = json.loads(output)["table"] if output else []
            failed = {row["bound"] for row in table if not row["passed"]}
            missed += [f"coverage of {b}" for b in change.coverage.split() if b not in failed]
        return missed


def main(words):
    chosen = [change for change in CHANGES if not words or any(w in change.name for w in words)]
    escaped = 0
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for change, missed in zip(chosen, pool.map(escapes, chosen), strict=True):
            print(
                f"{change.name}: {'ESCAPED ' + ', '.join(missed) if missed else 'caught'}",
                flush=True,
            )
            escaped += bool(missed)
    print(f"{len(chosen) - escaped} of {len(chosen)} caught")
    return int(escaped > 0 or not chosen)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
