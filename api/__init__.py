"""The Python API. It re-exports `dreamfold.frontends.api`, which is the older import path."""

from ..frontends.api import *  # noqa: F403
from ..frontends.api import __all__ as __all__
