"""Tells PyInstaller, through an entry point, where Orbway's hook is."""

from pathlib import Path


def hook_folders() -> list[str]:
    return [str(Path(__file__).parent)]
