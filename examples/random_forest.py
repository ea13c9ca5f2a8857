"""Certify a random forest from its own training data, out of bag."""

from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier

from pacbound.estimators import certify_ensemble

X, digit = load_digits(return_X_y=True)
is_zero = digit == 0
forest = RandomForestClassifier(random_state=0).fit(X, is_zero)
print(certify_ensemble(forest, X, is_zero, method="tandem", weights="optimal"))
