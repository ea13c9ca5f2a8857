"""The candidates of a parameter search, as fitted models."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from sklearn.base import clone
from sklearn.model_selection import ParameterGrid, ParameterSampler

from pacbound._inference.data import METRICS
from pacbound._input import naming
from pacbound._system.progress import passing_bar
from pacbound.estimators._seen_rows import overlaps

NOT_CROSS_VALIDATION = (
    "cross-validation scores cannot be certified: each fold's model has learnt from the other "
    "folds, so the losses are not independent, and none of those models is the one that would be "
    "used. Pass the search with train=(X_train, y_train), and as X and y other examples"
)

LOSS_OF_SCORING = {
    **{name: name for name in METRICS},
    "neg_brier_score": "brier",
    "neg_log_loss": "log",
    "neg_mean_absolute_error": "absolute",
    "neg_mean_squared_error": "squared",
    "neg_root_mean_squared_error": "squared",
    "r2": "squared",
}


def _candidates(search: Any) -> list[dict[str, Any]]:
    """Those that a fitted search tried, or those that it would try."""
    if hasattr(search, "cv_results_"):
        return list(search.cv_results_["params"])
    if hasattr(search, "param_grid"):
        return list(ParameterGrid(search.param_grid))
    if not hasattr(search, "n_iter"):
        raise ValueError(f"fit the {type(search).__name__} first, so that it draws its candidates")
    options = {"n_iter": search.n_iter, "random_state": search.random_state}
    return list(ParameterSampler(search.param_distributions, **options))


def _names(candidates: list[dict[str, Any]]) -> Iterator[str]:
    seen = Counter[str]()
    for candidate in candidates:
        name = ", ".join(f"{key}={value}" for key, value in sorted(candidate.items()))
        seen[name := " ".join(name.split()) or "defaults"] += 1
        yield name if seen[name] == 1 else f"{name} ({seen[name]})"


def _is_search(models: Any) -> bool:
    return hasattr(models, "param_grid") or hasattr(models, "param_distributions")


def default_loss(models: Any) -> str:
    """The 0/1 loss, unless the models are a search's, which asks for something else."""
    scoring = getattr(models, "scoring", None) if _is_search(models) else None
    if scoring is None or (isinstance(scoring, str) and scoring == "accuracy"):
        return "zero_one"
    loss = LOSS_OF_SCORING.get(scoring) if isinstance(scoring, str) else None
    remedy = f"loss={loss!r} to follow it" if loss else "the loss= that you want bounded"
    raise ValueError(
        f"the search has scoring={scoring!r}, and the default 0/1 losses may prefer another "
        f"candidate. Pass {remedy}, or loss='zero_one' to go by the error rate"
    )


def named_models(models: Any, train: Any, X: Any, y: Any) -> tuple[list[Any] | None, Iterable[Any]]:
    """A search's candidates are fitted one at a time, as they are asked for."""
    is_search = _is_search(models)
    are_scores = isinstance(models, Mapping) and {"mean_test_score", "test_score"} & {*models}
    if are_scores or (is_search and train is None):
        raise ValueError(NOT_CROSS_VALIDATION)
    if not is_search:
        if train is not None:
            raise TypeError("train= goes with a GridSearchCV or RandomizedSearchCV")
        return (list(models), models.values()) if isinstance(models, Mapping) else (None, models)
    if not isinstance(train, tuple | list) or len(train) != 2:
        raise TypeError("train must be the pair (X_train, y_train)")
    naming.check_rows(train[0], "X_train", train[1], "y_train")
    if overlaps(train[0], train[1], X, y):
        raise ValueError(
            "train and X hold some of the same rows, and a model cannot be judged on those. Split "
            "the examples so that none, and no copy of one, is on both sides"
        )
    candidates = _candidates(models)
    fitted = (
        clone(models.estimator).set_params(**clone(candidate, safe=False)).fit(*train)
        for candidate in passing_bar("fitting", candidates)
    )
    return list(_names(candidates)), fitted
