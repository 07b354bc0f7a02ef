"""Navigation on living terrain: routes, water and crowds on planets and flat maps.

The names here are the whole public API. Each is imported on first use, so that the command starts quickly.
"""

import lazy_loader

from orbway import _moved

__version__ = "0.1.0"

# The names and their modules are listed once, in __init__.pyi, where type checkers read them too.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
_moved.keep_released_names()
