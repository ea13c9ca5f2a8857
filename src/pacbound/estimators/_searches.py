"""The candidates of a parameter search, as fitted models."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from sklearn.base import clone
from sklearn.model_selection import ParameterGrid, ParameterSampler

from pacbound._system.progress import passing_bar
from pacbound.estimators._seen_rows import shares_rows

NOT_CROSS_VALIDATION = (
    "cross-validation scores cannot be certified: each fold's model has learnt from the other "
    "folds, so the losses are not independent, and none of those models is the one that would be "
    "used. Pass the search with train=(X_train, y_train), and as X and y other examples"
)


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


def named_models(models: Any, train: Any, X: Any) -> tuple[list[Any] | None, Iterable[Any]]:
    """A search's candidates are fitted one at a time, as they are asked for."""
    is_search = hasattr(models, "param_grid") or hasattr(models, "param_distributions")
    are_scores = isinstance(models, Mapping) and {"mean_test_score", "test_score"} & {*models}
    if are_scores or (is_search and train is None):
        raise ValueError(NOT_CROSS_VALIDATION)
    if not is_search:
        if train is not None:
            raise TypeError("train= goes with a GridSearchCV or RandomizedSearchCV")
        return (list(models), models.values()) if isinstance(models, Mapping) else (None, models)
    if not isinstance(train, tuple | list) or len(train) != 2:
        raise TypeError("train must be the pair (X_train, y_train)")
    if shares_rows(train[0], X):
        raise ValueError("train and X hold the same rows, and a model cannot be judged on those")
    candidates = _candidates(models)
    fitted = (
        clone(models.estimator).set_params(**clone(candidate, safe=False)).fit(*train)
        for candidate in passing_bar("fitting", candidates)
    )
    return list(_names(candidates)), fitted
