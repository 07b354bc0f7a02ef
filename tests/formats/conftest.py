import numpy as np
import pytest
import rasterio


@pytest.fixture
def write(tmp_path):
    """Writes text, bytes or an array under a name, and gives the path."""

    def write(name, content):
        path = tmp_path / name
        if isinstance(content, np.ndarray):
            with path.open("wb") as file:
                np.save(file, content)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def raster(tmp_path):
    """Writes a GeoTIFF. `transform` is (left, top, step_x, step_y), with a negative step_y for south first."""

    def raster(values, transform, crs=None, name="map.tif", nodata=None, **attributes):
        if not isinstance(transform, rasterio.Affine):
            left, top, step_x, step_y = transform
            transform = rasterio.Affine(step_x, 0, left, 0, -step_y, top)
        height, width = values.shape
        profile = {"width": width, "height": height, "count": 1, "dtype": values.dtype, "nodata": nodata}
        with rasterio.open(tmp_path / name, "w", "GTiff", crs=crs, transform=transform, **profile) as dataset:
            dataset.write(values, 1)
            for attribute, value in attributes.items():
                setattr(dataset, attribute, [value])
        return tmp_path / name

    return raster
