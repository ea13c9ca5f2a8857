"""Certify, rank, select and transduce on the handwritten digits that scikit-learn ships.

Each report holds with probability 0.95 by itself.
"""

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

import pacbound as pb

images, digits = load_digits(return_X_y=True)
X, X_test, y, y_test = train_test_split(images, digits, train_size=0.3, random_state=0)
models = {f"SVM, gamma {g}": SVC(gamma=g) for g in (1e-4, 2e-4, 5e-4, 1e-3, 2e-3, 3e-3, 5e-3)}
models |= {f"{k}-NN": KNeighborsClassifier(k, algorithm="kd_tree") for k in (1, 3, 5, 9, 25)}
models["naive Bayes"] = GaussianNB()
for model in models.values():
    model.fit(X, y)
losses = pb.estimators.loss_matrix(models, X_test, y_test)

print("# Which model should I take, and how often can it be wrong?")
print(pb.certify(losses, method="win_share"))

print("\n# Which others can still be the best, and how far behind can the leader be?")
print(pb.best_set(losses))

print("\n# Where does each one rank?")
print(pb.rank(losses, certify_leader=True))

print("\n# Which family should I use?")
families = [type(model).__name__ for model in models.values()]
print(pb.select(losses, families, minimisers=True))

print("\n# From half of the labels, how well can a small tree find the zeros among the rest?")
labelled = np.random.default_rng(0).permutation(len(digits))[: len(digits) // 2]
trees = pb.classes.Trees(images, 2, bins=4)
print(pb.transduce(trees, digits[labelled], labelled=labelled, positive=0))
