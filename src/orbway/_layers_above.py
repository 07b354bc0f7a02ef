"""What methods of `World` and `CostField` call in `formats`, which lies above them. It is imported on first use."""

from typing import TYPE_CHECKING

import lazy_loader

if TYPE_CHECKING:
    from orbway.formats.vector._cells import cells_in as cells_in
else:
    __getattr__, _, _ = lazy_loader.attach("orbway.formats", submod_attrs={"vector._cells": ["cells_in"]})
