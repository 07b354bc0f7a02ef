"""Surfaces of triangles or polygons, such as a shapefile's multipatches, which Shapely doesn't read."""

import struct

_POINT, _LINE, _POLYGON, _MULTIPOLYGON = 1, 2, 3, 6
_STAND_INS = {15: _MULTIPOLYGON, 16: _MULTIPOLYGON, 17: _POLYGON}
"""In well-known binary, a polyhedral surface, a TIN and a triangle are laid out as these types are."""
_HAS_Z = 0x80000000


def as_polygons(stored: bytes) -> bytes:
    """A geometry in well-known binary, with its surfaces relabelled. A damaged one stays damaged."""
    content, at = bytearray(stored), 0
    try:
        while at < len(content):
            word = "<I" if content[at] else ">I"
            (code,) = struct.unpack_from(word, content, at + 1)
            extras, kind = divmod(code & ~_HAS_Z, 1000)
            struct.pack_into(word, content, at + 1, code - kind + _STAND_INS.get(kind, kind))
            kind, size = _STAND_INS.get(kind, kind), 8 * (2 + extras.bit_count() + (code >= _HAS_Z))
            if kind == _POINT:
                at += 5 + size
                continue
            (count,) = struct.unpack_from(word, content, at + 5)
            at += 9 + (count * size if kind == _LINE else 0)
            for _ in range(count if kind == _POLYGON else 0):
                at += 4 + size * struct.unpack_from(word, content, at)[0]
    except struct.error:
        return stored
    return bytes(content)
