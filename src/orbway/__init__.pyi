from ._errors import FileAccessError as FileAccessError
from ._errors import FormatError as FormatError
from ._errors import InvalidTypeError as InvalidTypeError
from ._errors import InvalidValueError as InvalidValueError
from ._errors import LimitError as LimitError
from ._errors import MissingExtraError as MissingExtraError
from ._errors import MissingFileError as MissingFileError
from ._errors import OrbwayError as OrbwayError
from ._errors import OutOfBoundsError as OutOfBoundsError
from ._errors import UnknownIdError as UnknownIdError
from .geometry._places import CubeFace as CubeFace
from .geometry._places import LatLon as LatLon
from .geometry._places import MapPoint as MapPoint
from .geometry._places import NavEdge as NavEdge
from .geometry._places import NavNode as NavNode
from .geometry._places import Point as Point
from .geometry._surface import MAX_WALKABLE_SLOPE as MAX_WALKABLE_SLOPE
from .geometry._surface import edge_cost as edge_cost
from .geometry._surface import great_circle_distance as great_circle_distance
from .geometry._surface import is_walkable as is_walkable
from .world._cost import MIN_CELL_COST as MIN_CELL_COST
from .world._links import Link as Link
from .world._tiles import Tile as Tile
from .world._world import World as World

__version__: str
