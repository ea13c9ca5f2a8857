"""Replications on a class of about 10^25 unions of intervals, which is never listed."""

import numpy as np

import pacbound as pb
from pacbound import experiments

LAW = experiments.IntervalLaw(((0.1, 0.3), (0.5, 0.6), (0.8, 0.9)), noise=0.1)


def replicate(setting, rng):
    n = setting["n"]
    x, y = LAW.sample(2 * n, rng)
    found = pb.transduce(pb.classes.Intervals(x, k=3), y[:n], labelled=np.arange(n))
    return {"test_error": np.mean(found.predictions != y[n:]), "bound": found.bound}


if __name__ == "__main__":
    settings = [{"n": n} for n in (200, 2000, 20_000)]
    design = experiments.Experiment(
        name="intervals", replicate=replicate, settings=settings, replications=20
    )
    print(experiments.run(design, folder="pacbound-results/intervals"))
