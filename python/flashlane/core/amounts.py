"""Counts, sizes, times and energies, for people to read."""

_TIME_UNITS = [("days", 86_400), ("h", 3_600), ("min", 60), ("s", 1), ("ms", 1e-3), ("us", 1e-6)]
_ENERGY_UNITS = [("MJ", 1e6), ("kJ", 1e3), ("J", 1), ("mJ", 1e-3), ("uJ", 1e-6)]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_bytes(count: float) -> str:
    """A size in decimal units, as drives are sold: `480 GB`, `68.2 MB`."""
    for unit in ("B", "kB", "MB", "GB", "TB"):
        if count < 999.5:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:,.2f} PB"


def format_duration(seconds: float) -> str:
    unit, length = next((unit for unit in _TIME_UNITS if seconds >= unit[1]), ("ns", 1e-9))
    return f"{seconds / length:,.2f}".rstrip("0").rstrip(".") + f" {unit}"


def format_energy(joules: float) -> str:
    unit, size = next((it for it in _ENERGY_UNITS if joules >= 0.9995 * it[1]), ("nJ", 1e-9))
    return f"{joules / size:.3g} {unit}"
