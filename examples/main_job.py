"""Certify, select and transduce on the breast cancer data that scikit-learn ships."""

from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

import pacbound as pb

X, y = load_breast_cancer(return_X_y=True)
X_train, X_new, y_train, y_new = train_test_split(X, y, train_size=0.3, random_state=0)
models = [DecisionTreeClassifier(max_depth=depth, random_state=0) for depth in range(1, 6)]
models += [KNeighborsClassifier(k) for k in range(1, 30, 2)]
losses = pb.estimators.loss_matrix([m.fit(X_train, y_train) for m in models], X_new, y_new)

print(pb.certify(losses), end="\n\n")
families = ["tree"] * 5 + ["neighbours"] * 15
print(pb.select(losses, families, rule="minimax", minimisers=True, rng=0), end="\n\n")

labelled, _ = train_test_split(range(568), train_size=0.5, random_state=0)
print(pb.transduce(pb.classes.Stumps(X[:568]), y[labelled], labelled=labelled, method="combined"))
