"""No file goes online unless it is allowed to. Every address here is that of a server which the test starts."""

import json
import pickle
import subprocess
import sys
import zipfile
from xml.sax.saxutils import escape

import numpy as np
import pytest
import rasterio
import rioxarray
import xarray

import orbway as ow

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

UTM, PLACE = "EPSG:32613", (500_000, 4_400_000, 10, 10)
VALUES = np.arange(16, dtype=np.float32).reshape(4, 4)
SERVER = """
import http.server, sys
class Handler(http.server.SimpleHTTPRequestHandler):
    def setup(self):
        with open(sys.argv[1], "a") as log:
            log.write("connected\\n")
        super().setup()
    def log_message(self, *parts):
        pass
server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
print(server.server_port, flush=True)
server.serve_forever()
"""
"""It has a process of its own, since GDAL holds the interpreter's lock while it fetches."""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    with rasterio.open(folder / "dem.tif", "w", "GTiff", 4, 4, 1, dtype="float32") as file:
        file.write(VALUES, 1)
    with subprocess.Popen([sys.executable, "-c", SERVER, "log"], cwd=folder, stdout=subprocess.PIPE) as process:
        yield f"http://127.0.0.1:{int(process.stdout.readline())}", folder / "log"
        process.kill()


@pytest.fixture
def address(server, monkeypatch):
    """The server's, for a test in which nothing may reach it. As on many machines, it is exempt from proxies."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    server[1].write_text("")
    yield server[0]
    assert not server[1].read_text()


def vrt(source, size=4, inside=""):
    return f"""<VRTDataset rasterXSize="{size}" rasterYSize="{size}">{inside}
        <GeoTransform>500000,10,0,4400000,0,-10</GeoTransform><VRTRasterBand dataType="Float32" band="1"><SimpleSource>
        <SourceFilename relativeToVRT="{int(source.startswith("inner"))}">{escape(source)}</SourceFilename>
        <SourceBand>1</SourceBand></SimpleSource></VRTRasterBand></VRTDataset>"""


def wms(address):
    return f"""<GDAL_WMS><Service name="TMS"><ServerUrl>{address}/${{z}}/${{x}}/${{y}}.png</ServerUrl></Service>
        <DataWindow><UpperLeftX>0</UpperLeftX><UpperLeftY>40</UpperLeftY><LowerRightX>40</LowerRightX>
        <LowerRightY>0</LowerRightY><TileLevel>0</TileLevel><SizeX>4</SizeX><SizeY>4</SizeY></DataWindow>
        <BandsCount>1</BandsCount></GDAL_WMS>"""


def warped(source):
    return f"""<VRTDataset rasterXSize="4" rasterYSize="4" subClass="VRTWarpedDataset">
        <VRTRasterBand dataType="Float32" band="1" subClass="VRTWarpedRasterBand"/>
        <GDALWarpOptions><SourceDataset>{source}</SourceDataset></GDALWarpOptions></VRTDataset>"""


FILES = {
    "curl": lambda at: vrt(f"/vsicurl/{at}/dem.tif"),
    "stream": lambda at: vrt(f"/vsicurl_streaming/{at}/dem.tif"),
    "plain": lambda at: vrt(f"{at}/dem.tif"),
    "archive": lambda at: vrt(f"/vsizip//vsicurl/{at}/a.zip/dem.tif"),
    "opendap": lambda at: vrt(f'NETCDF:"{at}/dem.nc":z'),
    "inline": lambda at: vrt(wms(at)),
    "warped": lambda at: warped(f"{at}/dem.tif"),
    "wms": wms,
    "wmts": lambda at: f"<GDAL_WMTS><GetCapabilitiesUrl>{at}/wmts</GetCapabilitiesUrl></GDAL_WMTS>",
    "wcs": lambda at: f"<WCS_GDAL><ServiceURL>{at}/wcs?</ServiceURL><CoverageName>a</CoverageName></WCS_GDAL>",
    "index": lambda at: f"<GDALTileIndexDataset><IndexDataset>{at}/a.geojson</IndexDataset></GDALTileIndexDataset>",
    "stac": lambda at: json.dumps({"stac_version": "1.0.0", "assets": {"a": {"href": f"{at}/dem.tif"}}}),
    "shifts": lambda at: vrt("a", inside=f"<SRS>+proj=utm +zone=13 +ellps=GRS80 +nadgrids={at}/a.tif</SRS>"),
}


def refused():
    return pytest.raises(ow.FileAccessError, match="allow_network=True")


@pytest.mark.parametrize("kind", FILES)
def test_a_file_that_leads_online_is_refused(write, raster, address, tmp_path, kind):
    path, local = write("inner.tif", FILES[kind](address)), raster(VALUES, PLACE, UTM)
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.write(path, path.name)
    for each in path, write("outer.tif", vrt("inner.tif")), write("b.vrt", warped(path)), tmp_path / "a.zip":
        with refused():
            ow.load(each)
    with refused():
        ow.load(local, friction=path)
    with refused():
        ow.save(VALUES, tmp_path / "out.tif", like=path)


@pytest.mark.parametrize("kind", ["curl", "stream", "plain", "wms", "warped"])
def test_what_can_not_be_searched_is_kept_offline_too(write, address, tmp_path, monkeypatch, kind):
    if kind not in ("curl", "stream"):
        monkeypatch.delenv("no_proxy")
        monkeypatch.delenv("NO_PROXY", raising=False)
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.vrt", FILES[kind](address))
    with refused():
        ow.load(write("dem.vrt", vrt(f"/vsizip/{tmp_path}/a.zip/a.vrt")))


@pytest.mark.parametrize("ending", [".ovr", ".msk"])
def test_side_files_stay_offline(raster, write, address, ending):
    write(f"map.tif{ending}", warped(f"{address}/dem.tif"))
    with refused():
        ow.load(raster(VALUES, PLACE, UTM, "a.tif").rename(write("map.tif", "")))


@pytest.mark.parametrize(("domain", "key"), [("OVERVIEWS", "OVERVIEW_FILE"), ("GEOLOCATION", "X_DATASET")])
def test_a_rasters_own_tags_stay_offline(tmp_path, address, domain, key):
    with rasterio.open(tmp_path / "a.tif", "w", "GTiff", 4, 4, 1, dtype="float32") as file:
        file.update_tags(ns=domain, **{key: f"{address}/dem.tif"})
    with refused():
        ow.load(tmp_path / "a.tif")


def test_coordinate_systems_stay_offline(write, address):
    shifted = f"+proj=utm +zone=13 +ellps=GRS80 +nadgrids={address}/a.tif"
    for crs in (f"{address}/a.wkt", f"/vsicurl/{address}/a.wkt", shifted):
        with refused():
            ow.load(xarray.DataArray(VALUES, attrs={"crs": crs}))
    write("a.prj", rasterio.CRS.from_string(shifted).to_wkt())
    with refused():
        ow.load(write("a.asc", "ncols 1\nnrows 1\nxllcorner 0\nyllcorner 0\ncellsize 10\n5\n"))
    known = "http://www.opengis.net/def/crs/EPSG/0/32613"
    assert ow.load(xarray.DataArray(VALUES, {"y": [40, 30, 20, 10], "x": [0, 10, 20, 30]}, attrs={"crs": known})).crs


def test_an_open_dataset_stays_offline(write, address):
    path = write("a.vrt", FILES["plain"](address))
    with rasterio.open(path) as dataset, rioxarray.open_rasterio(path) as array:
        for each in dataset, array:
            with refused():
                ow.load(each)


def test_later_reads_stay_offline(write, raster, address):
    inner = write("inner.vrt", vrt(str(raster(np.ones((900, 900), np.float32), PLACE, UTM)), 900))
    world = ow.load(write("outer.vrt", vrt("inner.vrt", 900)), memory_budget=2**24)
    pickled = pickle.dumps(world)
    inner.write_text(vrt(f"{address}/dem.tif", 900))
    for later in (lambda: world.ground((899, 899)), lambda: pickle.loads(pickled)):
        with pytest.raises(ow.OrbwayError, match=r"has changed|allow_network"):
            later()


def test_a_local_mosaic_may_mention_an_address(write, raster, address):
    credit = f'<Metadata><MDI key="SOURCE">{address}/about</MDI></Metadata>'
    path = write("a.vrt", vrt(str(raster(VALUES, PLACE, UTM)), inside=credit))
    np.testing.assert_array_equal(ow.load(path).ground(), VALUES)


def test_a_file_goes_online_when_it_is_allowed_to(write, server, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    path = write("dem.tif", FILES["plain"](server[0]))
    np.testing.assert_array_equal(ow.load(path, allow_network=True).ground(), VALUES)
    assert server[1].read_text()
