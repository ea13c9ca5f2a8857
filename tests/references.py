"""A slow reference is computed once, however many back ends are compared with it."""

import functools
import pickle


def remembered(reference):
    """As `functools.cache`, for arguments such as arrays. Callers must not change the result."""
    results = {}

    @functools.wraps(reference)
    def recall(*arguments):
        key = pickle.dumps(arguments)
        if key not in results:
            results[key] = reference(*arguments)
        return results[key]

    return recall
