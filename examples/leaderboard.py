"""Which of 24 digit classifiers can still be the best? Saves leaderboard.png."""

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

import pacbound as pb

X_train, X_new, y_train, y_new = train_test_split(
    *load_digits(return_X_y=True), train_size=0.3, random_state=0
)
models = {f"{k} neighbours": KNeighborsClassifier(k) for k in range(1, 24, 2)}
models |= {f"SVM, gamma 2^{power}": SVC(gamma=2.0**power) for power in range(-18, -6)}
for model in models.values():
    model.fit(X_train, y_train)
losses = pb.estimators.loss_matrix(models, X_new, y_new)

# Two results from one sample hold together at the sum of their deltas.
contenders = pb.best_set(losses, delta=0.025, intervals=True)
print(contenders, pb.certify(losses, delta=0.025, method="win_share", rng=0), sep="\n\n")
pb.plot.leaderboard(contenders).figure.savefig("leaderboard.png")
