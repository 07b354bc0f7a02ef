import codecs
import random

import pytest

import orbway as ow
from orbway.files._files import decode

WESTERN = "ÖÄÜßéèñçÃÂ°±§€’–“”½\u00a0"
ANY = WESTERN + "ŁźМосква東京★█▓│😀\u0301"
DRAWING = "A = place Москва\nA#\n"
FILES = {
    "a.txt": DRAWING,
    "a.csv": "Москва\n10,0\n",
    "a.map": "// Москва\ntype octile\nheight 1\nwidth 2\nmap\n.@\n",
    "a.tmx": """<map width="2" height="1" tilewidth="8" tileheight="8"><objectgroup><object name="Москва"/>
        <object x="9"><properties><property name="solid" value="true"/></properties></object></objectgroup></map>""",
}


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "utf-32-be"])
def test_short_and_long_text_comes_back_from_every_promised_encoding(encoding):
    rng = random.Random(1)
    letters = WESTERN if encoding == "cp1252" else ANY
    names = [
        "ÖÄÜ",
        "“" if encoding == "cp1252" else "京",
        *("".join(rng.choices(letters, k=rng.randint(1, 9))) for _ in range(40)),
    ]
    for name in names:
        for text in (f"name,x,y\n{name}é,1,2", "10,10\n" * 2000 + f"{name}é\n", f"{name}é#\n" * 300):
            marked = "\ufeff" + text if encoding.endswith("be") else text
            assert decode(marked.encode(encoding)) == text


def test_a_mark_of_utf_8_before_windows_text_is_dropped():
    assert decode(codecs.BOM_UTF8 + "Zürich".encode("cp1252")) == "Zürich"


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("encoding", ["cp1251", "shift_jis"])
def test_other_encodings_are_read_by_name(write, name, encoding):
    world = ow.load(write(name, FILES[name].encode(encoding)), encoding=encoding)
    assert world.move_cost().tolist() == [[10, 0]]
    assert list(world.places) == (["Москва"] if name in ("a.txt", "a.tmx") else [])


def test_text_with_a_byte_that_means_nothing_is_refused(write):
    with pytest.raises(ow.FormatError, match=r"isn't text in UTF-8.*encoding="):
        ow.load(write("a.txt", ".#\n// šťastný".encode("cp1250")))


def test_a_wrong_or_unknown_encoding_is_refused(write):
    path = write("a.txt", DRAWING.encode("cp1251"))
    with pytest.raises(ow.FormatError, match="isn't utf-8 text"):
        ow.load(path, encoding="utf-8")
    for name in ("russian", "hex", "", "\0"):
        with pytest.raises(ow.InvalidValueError, match="such as cp1251"):
            ow.load(path, encoding=name)
