"""`sample[[j, i]]` is the sample that those models, in that order, would have made."""

import dataclasses

import numpy as np
import pandas as pd
import pytest

import pacbound as pb

RNG = np.random.default_rng(8)
NAMES = list("abcd")
Y = RNG.random(90) < 0.4
IDS = pd.Index([f"q{i}" for i in range(90)], name="id")
MARGINS = pd.DataFrame(RNG.normal(Y[:, None], [0.3, 0.6, 1, 2], (90, 4)), IDS, NAMES)
FLAGS = MARGINS > 0.5
WRONG = 1.0 * FLAGS.ne(Y, axis=0)
GAPPED = WRONG.copy()
GAPPED.iloc[0] = np.nan

KINDS = {
    **{
        name: lambda models, name=name: pb.metric(FLAGS[models], Y, name)
        for name in ("precision", "recall", "f1", "balanced_accuracy")
    },
    "roc_auc": lambda models: pb.metric(MARGINS[models], Y, "roc_auc"),
    "no names": lambda models: pb.metric(MARGINS[models].to_numpy(), Y, "roc_auc"),
    "losses": lambda models: pb.read(WRONG[models], scores=False),
    "scores": lambda models: pb.read(MARGINS[models], scores=True, loss_range=(-9, 9)),
    "groups": lambda models: pb.read(
        WRONG[models].assign(passage=np.arange(90) // 2), scores=False, group="passage"
    ),
    "strata": lambda models: pb.read(
        WRONG[models].assign(task=np.arange(90) // 30), scores=False, stratum="task"
    ),
    "gaps": lambda models: pb.read(GAPPED[models], scores=False, missing="worst"),
    "repeats": lambda models: pb.read(pd.concat([WRONG, WRONG[::-1]])[models], scores=False),
    "packed": lambda models: pb.Sample(
        values=pb.kernels.pack(WRONG[models].to_numpy()), names=models, scores=False
    ),
}


def assert_same(found, expected):
    if dataclasses.is_dataclass(expected):
        for field in dataclasses.fields(expected):
            if field.name != "notes":  # which tell of the source, with all its models
                assert_same(getattr(found, field.name), getattr(expected, field.name))
    elif hasattr(expected, "shape"):
        np.testing.assert_array_equal(found, expected)
    else:
        assert found == expected


@pytest.mark.parametrize("positions", [[2, 0], [3, 1, 2], [1], [3, 2, 1, 0]])
@pytest.mark.parametrize("kind", KINDS)
def test_picking_models_equals_building_with_them(kind, positions):
    models = [NAMES[j] for j in positions]
    whole, expected = KINDS[kind](NAMES), KINDS[kind](models)
    keys = [positions, np.array(positions) - len(NAMES)]
    if whole.names is not None:
        keys.append(models)
    for key in keys:
        assert_same(whole[key], expected)
    assert pb.certify(whole[positions], rng=0).bound == pb.certify(expected, rng=0).bound
