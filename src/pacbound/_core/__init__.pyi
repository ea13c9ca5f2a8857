from .chaining import *  # noqa: F403
from .classes import *  # noqa: F403
from .distances import *  # noqa: F403
from .gibbs import *  # noqa: F403
from .simd import *  # noqa: F403
from .tails import *  # noqa: F403
