"""The Python API. `dreamfold.frontends.api` is the same module under its first name."""

from ..frontends.api import *  # noqa: F403
from ..frontends.api import __all__ as __all__
