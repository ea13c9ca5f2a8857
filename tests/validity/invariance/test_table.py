import inspect
import re

from invariance.entry_points import ON_LABELS, ON_LOSSES

import pacbound as pb

# It chains bounds that the caller brings, and reads no data.
WITHOUT_DATA = {pb.select_from_bounds}


def public_things():
    for module in [pb, *(getattr(pb, x) for x in dir(pb) if inspect.ismodule(getattr(pb, x)))]:
        yield from (getattr(module, name) for name in module.__all__)


def is_certificate(thing):
    fields = getattr(thing, "__dataclass_fields__", {})
    return inspect.isclass(thing) and bool({"statement", "excess_bound"} & set(fields))


def gives_a_certificate(thing, certificates):
    if inspect.isclass(thing):
        return hasattr(thing, "fit") or isinstance(getattr(thing, "statement", None), property)
    returned = str(getattr(thing, "__annotations__", {}).get("return"))
    return not certificates.isdisjoint(re.findall(r"\w+", returned))


def test_every_function_that_gives_a_certificate_has_a_row():
    certificates = {thing.__name__ for thing in public_things() if is_certificate(thing)}
    givers = {thing for thing in public_things() if gives_a_certificate(thing, certificates)}
    listed = {entry.function for entry in [*ON_LOSSES.values(), *ON_LABELS.values()]}
    assert givers - WITHOUT_DATA == listed
