"""Formatting sizes and durations for messages."""


def size_text(size: float) -> str:
    for unit, factor in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6)):
        if size >= 0.9995 * factor:
            return f"{size / factor:,.{int(size < 99 * factor)}f} {unit}"
    return f"{size / 1e3:.0f} kB"


def time_text(seconds: float) -> str:
    for unit, factor in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * factor:
            return f"{seconds / factor:,.{int(seconds < 10 * factor)}f} {unit}"
    return f"{seconds:.{int(seconds < 10)}f} s"
