from pathlib import Path

from mutations.changes import CHANGES

import pacbound


def test_every_change_still_applies():
    """The mutations are too slow to run each time, and must not rot meanwhile."""
    package = Path(pacbound.__file__).parent
    counts = {c.name: (package / c.file).read_text("utf-8").count(c.old) for c in CHANGES}
    assert {name: count for name, count in counts.items() if count != 1} == {}
    assert len(counts) == len(CHANGES)
