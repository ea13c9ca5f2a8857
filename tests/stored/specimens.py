"""One of everything that a user can pickle, made by whichever release is installed.

Run this at each release, as `python specimens.py tests/stored/specimens-RELEASE.xz`. It stores each
object's pickle beside what the object answered then, and prints what that release cannot make.
"""

import json
import lzma
import pickle
import sys
import warnings
from functools import partial

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

import pacbound as pb
from pacbound import classes, estimators, experiments, kernels, oracle, regression, vote

ROWS = np.arange(120)
X = (ROWS[:, None] * [7, 11] % 20) / 20
Y = (X[:, 0] > 0.3) ^ (X[:, 1] > 0.8)
LABELS = Y + 1 * (X[:, 1] < 0.2)
COST = (1 - 2.0 * Y) / 8
TARGET = X @ [0.5, -0.25] + (ROWS % 7 - 3) / 30
BINARY = ROWS[:, None] * [1, 3, 7] % 11 < [8, 3, 4]
REAL = (ROWS[:, None] * [1, 3, 7] % 11) / [11, 22, 20]
FRAME = pd.DataFrame(1 * BINARY, columns=list("abc"), index=[f"q{i}" for i in ROWS])
GRID, STRATA, GROUPS = [0.3, 0.6], ROWS % 3, ROWS // 2
STUDIES = [
    "toy",
    "fast-rates",
    "selection",
    "improvement",
    "widths",
    "least-squares",
    "vc-dimension",
    "trees",
    "localization",
    "adaptation",
    "improvement-rate",
    "heavy-tails",
    "deviations",
]
CLASSES = {
    "thresholds": lambda: classes.Thresholds(X[:, 0]),
    "thresholds on a grid": lambda: classes.Thresholds(X[:, 0], grid=GRID),
    "stumps": lambda: classes.Stumps(X),
    "named stumps": lambda: classes.Stumps(pd.DataFrame(X, columns=["u", "v"]), grid=GRID),
    "finite": lambda: classes.Finite(BINARY),
    "intervals": lambda: classes.Intervals(X[:, 0], 2),
    "intervals on a grid": lambda: classes.Intervals(X[:, 0], 2, grid=GRID),
    "conjunctions": lambda: classes.Conjunctions(X),
    "conjunctions on a grid": lambda: classes.Conjunctions(X, grid=GRID),
    "rectangles": lambda: classes.Rectangles(X),
    "rectangles on a grid": lambda: classes.Rectangles(X, grid=[[0.3], GRID]),
    "half-planes": lambda: classes.HalfPlanes(X),
    "trees": lambda: classes.Trees(X, 2),
    "trees on a grid": lambda: classes.Trees(X, 2, grid=GRID),
    "trees on bins": lambda: classes.Trees(X, 2, bins=3),
}
INPUTS = {
    "binary": lambda: (BINARY, {}),
    "real": lambda: (5 * REAL, {"loss_range": (0, 5), "scores": True}),
    "frame": lambda: (FRAME, {}),
    "groups": lambda: (BINARY, {"groups": GROUPS}),
    "strata": lambda: (BINARY, {"strata": STRATA, "rng": 0}),
    "real strata": lambda: (REAL, {"strata": STRATA, "stratum_weights": "size", "rng": 0}),
    "grouped strata": lambda: (REAL, {"strata": GROUPS % 2, "groups": GROUPS, "rng": 0}),
    **{
        name: lambda name=name: (pb.metric(REAL if name == "roc_auc" else BINARY, Y, name), {})
        for name in ("precision", "recall", "f1", "balanced_accuracy", "roc_auc")
    },
}


def on_input(function, make, **more):
    values, options = make()
    return getattr(pb, function)(values, **options, **more)


def difference_on(make):
    values, options = make()
    if isinstance(values, pd.DataFrame):
        return pb.difference(values["a"], values["b"], margin=0.1)
    a, b = (values[:, 0], values[:, 1]) if hasattr(values, "dtype") else (values[0], values[1])
    return pb.difference(a, b, **options)


def used(make):
    cls = make()
    answers(cls)
    pb.certify(cls, y=Y)
    return cls


def raised(function, *arguments):
    try:
        function(*arguments)
    except ValueError as error:
        return error
    raise AssertionError("nothing was raised")


def study(name):
    return experiments.named(name, sizes=[16, 32], replications=1)


def run(design):
    return experiments.run(design, workers=1, progress=False)


def small_coverage():
    return experiments.coverage(trials=2, only=["seeger"])


def forest():
    return RandomForestClassifier(4, max_depth=2, random_state=0).fit(X, Y)


def truncated(domain):
    return regression.pac_bayes_truncated(
        X, TARGET, domain=domain, sigma=1, feature_norm=2, particles=64, rng=0
    )


def recipes():
    made = {
        "bits": lambda: kernels.pack(BINARY),
        "gibbs": lambda: kernels.gibbs(COST, 1.0),
        "many gibbs": lambda: kernels.gibbs(COST, [1.0, 2.0]),
        "paths": lambda: kernels.shortest_paths(REAL[1:4] + 1),
        "negative cycle": lambda: raised(kernels.floyd_warshall, np.eye(2) - 1),
        "not binary": lambda: raised(kernels.pack, REAL),
        "too large": lambda: raised(kernels.hamming_counts, np.zeros((1, 3_000_000), bool)),
        "split": lambda: oracle.information_split([[0.5, 0.5], [0.1, 0.9]]),
        "comparison": lambda: pb.compare(BINARY, rng=0),
        "comparison on a class": lambda: pb.compare(classes.Stumps(X, grid=GRID), y=Y, rng=0),
        "unbounded": lambda: pb.certify_unbounded(REAL, moment=1.0),
        "divergence": lambda: pb.localized_divergence(BINARY, beta=2.0, lam=10.0),
        "mean": lambda: pb.mean_interval(REAL[:, 0]),
        "threshold": lambda: pb.certify_threshold(REAL[:, 0], Y, control="miss_rate", level=0.5),
        "selection": lambda: pb.select(BINARY),
        "selection of families": lambda: pb.select(REAL, models=[0, 0, 1], rng=0),
        "selection of classes": lambda: pb.select([CLASSES["named stumps"]()], y=Y, rng=0),
        "chained choice": lambda: pb.select_from_bounds(REAL[1:4] * (1 - np.eye(3))),
        "ranking": lambda: pb.rank(FRAME),
        "budget": lambda: pb.certify(BINARY).budget,
        "sample": lambda: pb.read(FRAME, scores=True),
        "sample of no direction": lambda: pb.read(FRAME),
        "sample of groups": lambda: pb.read(FRAME.assign(g=GROUPS), group="g", scores=True),
        "sample of strata": lambda: pb.read(FRAME.assign(s=STRATA), stratum="s", scores=True),
        "new race": lambda: pb.Race(3),
        "race": lambda: pb.Race(list("abc"), loss_range=(0, 2)).update(FRAME[:20]),
        "pooled race": lambda: pb.Race(3, pooled=True).update(BINARY),
        "rademacher": lambda: classes.rademacher(classes.Stumps(X), draws=4, rng=0),
        "deep tree": lambda: classes.Trees(X, 6, grid=GRID).argmin(COST),
        "tree of many labels": lambda: pb.certify(classes.Trees(X, 2, grid=GRID), y=LABELS),
        "transduced labels": lambda: pb.transduce(
            classes.Trees(X, 1), LABELS[::2], labelled=ROWS % 2 == 0
        ),
        "ball": lambda: regression.Ball(2.0),
        "box": lambda: regression.Box([-1, -1], [1, 1]),
        "linear fit": lambda: regression.ridge(X, TARGET, penalty=0.1),
        "constrained": lambda: regression.constrained_least_squares(
            X, TARGET, domain=regression.Ball(1)
        ),
        "fit in a ball": lambda: truncated(regression.Ball(2.0)),
        "fit in a box": lambda: truncated(regression.Box([-1, -1], [1, 1])),
        "pairs": lambda: vote.pair_statistics(1 * BINARY, 1 * Y),
        "vote": lambda: vote.certify(1 * BINARY, 1 * Y),
        "ensemble": lambda: estimators.certify_ensemble(forest(), X, Y),
        "loss matrix": lambda: estimators.loss_matrix([forest()], X, Y),
        "unfitted": lambda: estimators.CertifiedThresholdClassifier(),
        "stump estimator": lambda: estimators.CertifiedThresholdClassifier().fit(X, Y),
        "tree estimator": lambda: estimators.CertifiedTreeClassifier(max_depth=2).fit(X, LABELS),
        "deep estimator": lambda: estimators.CertifiedTreeClassifier(max_depth=6).fit(X, Y),
        "vote estimator": lambda: estimators.BoundWeightedVote(forest()).fit(X, Y),
        "regressor": lambda: estimators.TruncatedRegressor(particles=64).fit(X, TARGET),
        "trial": lambda: experiments.Trial(False, 0.5),
        "check": lambda: experiments.Check("mine", "coins", max),
        "coverage": small_coverage,
        "coverage results": lambda: run(small_coverage()),
    }
    for law in ("IntervalLaw", "MarginLaw", "LinearLaw", "BoxLaw"):
        made[law] = lambda law=law: getattr(experiments, law)()
    for name in STUDIES:
        made[f"study {name}"] = partial(study, name)
        made[f"results of {name}"] = lambda name=name: run(study(name))
    for name, make in INPUTS.items():
        made[f"input {name}"] = lambda make=make: make()[0]
        made[f"certificate of {name}"] = partial(on_input, "certify", make)
        made[f"best set of {name}"] = partial(on_input, "best_set", make, intervals=True)
        made[f"ranking of {name}"] = partial(on_input, "rank", make, intervals=True)
        made[f"difference of {name}"] = partial(difference_on, make)
    for name, make in CLASSES.items():
        made[name] = make
        made[f"used {name}"] = partial(used, make)
        made[f"rule of {name}"] = lambda make=make: make().argmin(COST)
        made[f"certificate of {name}"] = lambda make=make: pb.certify(make(), y=Y)
        if "grid" in name:
            made[f"posterior of {name}"] = lambda make=make: pb.certify(
                make(), y=Y, method="catoni", form="uniform"
            )
    for method in ("vc", "combined", "localized", "improvement", "posterior"):
        made[f"transduction {method}"] = lambda method=method: pb.transduce(
            classes.Stumps(X), Y[::2], labelled=ROWS % 2 == 0, method=method
        )
    return made


def answers(thing):
    """What it says when it is used, as numbers that no release should change."""
    name = type(thing).__name__
    if hasattr(thing, "argmin") and hasattr(thing, "n_points"):
        least = thing.argmin(COST).labels @ COST
        return [thing.log_size, thing.log_partition(COST), least, *thing.marginals(COST)[:9]]
    if name == "ClassPosterior":
        return [thing.sample(rng=0).labels.size]
    if name == "Certificate" and type(thing.posterior).__name__ == "ClassPosterior":
        return answers(thing.posterior)
    if name == "BestSet":
        gap = thing.difference(0, 1)
        return list(gap) if isinstance(gap, tuple) else [gap.lower, gap.upper]
    if name == "Race":
        return thing.update(REAL[:9, thing.active]).empirical_risks
    if name == "Sample":
        return np.asarray(thing[1].values, float).sum(axis=0)
    if name == "BitMatrix":
        return kernels.hamming_counts(thing).ravel()
    if name == "ShortestPaths":
        return thing.path(0, 2)
    if name.endswith("Law"):
        return thing.sample(3, np.random.default_rng(0))[1]
    if hasattr(thing, "n_features_in_") or name.endswith("Fit"):
        return thing.predict(X)[:20]
    if name.endswith("Rule") and name != "ColumnRule":
        is_on_a_line = name == "IntervalRule" or getattr(thing, "n_features", 2) == 1
        return thing.predict(X[:, 0] if is_on_a_line else X)[:20]
    return []


def write(path):
    warnings.simplefilter("ignore")
    specimens = {}
    for name, make in recipes().items():
        try:
            thing = make()
            pickled = pickle.dumps(thing)
            pickle.loads(pickled)
        except Exception as error:  # this release lacks it
            print(f"{name}: {error!r:.100}")
            continue
        specimens[name] = {
            "pickle": pickled.hex(),
            "fields": thing.to_dict() if isinstance(thing, result_base()) else {},
            "answers": [float(number) for number in answers(thing)],
        }
    with lzma.open(path, "wt") as file:
        json.dump(specimens, file)


def result_base():
    return next(base for base in pb.Certificate.__mro__ if base.__name__ == "Result")


if __name__ == "__main__":
    write(sys.argv[1])
