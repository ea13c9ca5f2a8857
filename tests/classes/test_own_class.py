"""The worked example of docs/classes.md."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest

import pacbound as pb


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    page = (Path(__file__).parents[2] / "docs" / "classes.md").read_text(encoding="utf-8")
    script = tmp_path_factory.mktemp("example") / "balls.py"
    script.write_text(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[-1])
    return runpy.run_path(str(script))


def test_the_class_is_certified_as_its_loss_matrix_is(example):
    losses = example["balls"].predictions() ^ example["y"]
    assert example["found"].bound == pytest.approx(pb.certify(losses).bound)


@pytest.mark.parametrize(
    "job",
    [
        pb.certify,
        lambda cls, y: pb.certify(cls, y=y, method="half_sample", rng=0),
        lambda cls, y: pb.select([cls], y=y, rng=0),
        lambda cls, y: pb.transduce(cls, y, labelled=np.arange(1000)),
    ],
)
def test_every_job_names_a_rule_that_predicts(example, job):
    rule = job(example["balls"], y=example["y"]).rule
    assert isinstance(rule, example["Ball"])
    np.testing.assert_array_equal(rule.predict(example["X"]), rule.labels)
