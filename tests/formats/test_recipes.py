"""The pickle of a lazy raster world says how to load it again, and names none of its readers."""

import copy
import pickle
import zipfile

import numpy as np
import pytest
import rioxarray
import xarray

import orbway as ow
from tests.pickles import private_names

pytestmark = pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")

UTM, PLACE, BUDGET = "EPSG:32613", (500_000, 4_400_000, 10, 10), 2**24
VALUES = np.random.default_rng(0).integers(1, 200, (600, 620)).astype(np.float32)
CELLS = [(0, 0), (300, 41), (590, 599)]


@pytest.fixture
def load(raster, write, tmp_path):
    def load(kind):
        dem, options = raster(VALUES, PLACE, UTM, units="ft"), {}
        match kind:
            case "resampled":
                options = {"cell_size": 9, "friction": raster(VALUES - 1, PLACE, UTM, "b.tif"), "nodata": 0}
            case "arrays":
                dem = write("a.npy", VALUES)
                options = {"costs": VALUES % 2, "cost_table": {0: 3, 1: 40}, "friction": VALUES.tolist()}
            case "ascii":
                rows = "\n".join(" ".join(map(str, row)) for row in VALUES.astype(int).tolist())
                dem = write("a.asc", f"ncols 620\nnrows 600\nxllcorner 5\nyllcorner 7\ncellsize 10\n{rows}")
            case "zip":
                with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
                    archive.write(dem, "dem.tif")
                dem = tmp_path / "a.zip"
            case "open array":
                dem = rioxarray.open_rasterio(dem)
            case "array":
                dem, options = xarray.DataArray(np.stack([VALUES * 0, VALUES])), {"band": 2}
            case "save":
                ow.save(ow.load(dem, memory_budget=BUDGET), tmp_path / "a.orbway")
                return ow.load(tmp_path / "a.orbway")
        return ow.load(dem, memory_budget=BUDGET, **options)

    return load


@pytest.mark.parametrize("kind", ["tif", "resampled", "arrays", "ascii", "zip", "open array", "array", "save"])
def test_a_pickle_names_no_reader_and_gives_the_same_world(load, kind):
    world = load(kind)
    world.set_cost((300, 41), 77)
    pickled = pickle.dumps(pickle.loads(pickle.dumps(world)))
    assert world.is_lazy
    assert not private_names(pickled)
    for twin in pickle.loads(pickled), copy.deepcopy(world):
        for layer in ("ground", "move_cost", "friction"):
            np.testing.assert_array_equal(getattr(twin, layer)(CELLS), getattr(world, layer)(CELLS))


def test_a_pickle_refuses_a_changed_file_and_needs_none_that_was_read_whole(load, raster, tmp_path):
    by_path, by_value = pickle.dumps(load("tif")), pickle.dumps(load("ascii"))
    raster(VALUES[1:], PLACE, UTM)
    (tmp_path / "a.asc").unlink()
    with pytest.raises(ow.FormatError, match="has changed"):
        pickle.loads(by_path)
    assert pickle.loads(by_value).ground((5, 5)) == VALUES[5, 5]
