"""Which of many models to take, and how bad it can really be, with a proof behind every number.

The usual input is a matrix of losses, with a row for each example and a column for each model, or
*hypothesis*. `read` makes one from files. Start with `certify`, which bounds the winner's true
risk, and with `best_set` and `rank`, which say how the others compare. ``delta`` is always the
probability that a bound fails.

docs/ideas.md explains the terms, and docs/guide.md says which function answers which question.
"""

import lazy_loader as _lazy_loader

from pacbound._base._stored import install as _install_stored_names

__version__ = "0.2.0"

# Everything loads on first use, so that a user of the kernels does not wait for the rest.
__getattr__, __dir__, _names = _lazy_loader.attach_stub(__name__, __file__)

# A star import leaves out the modules that are slow to load or need an extra.
_ON_REQUEST = {"estimators", "experiments", "jit", "oracle", "plot", "regression", "vote"}
__all__ = [name for name in _names if name not in _ON_REQUEST]

_install_stored_names()
