"""Adds the kernels that `wheel.py` gathered, if any, and then tags the wheel for this Python and platform."""

import os
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class KernelsHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if kernels := os.environ.get("ORBWAY_WHEEL_KERNELS"):
            build_data["force_include"][kernels] = "orbway/runtime/compiling/kernels"
            build_data |= {"infer_tag": True, "pure_python": False}
