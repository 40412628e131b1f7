"""The portable edition's scripts."""

from importlib.resources import files


def _read(name: str) -> str:
    return files("pg_idgen").joinpath(f"idgen-{name}.sql").read_text(encoding="utf-8")


portable: str = _read("portable")
"""Installs or upgrades the portable edition."""

core: str = _read("core")
"""The same with only the generators and the decoders."""

uninstall: str = _read("uninstall")
"""Removes either."""
