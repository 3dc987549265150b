"""Writing a kernel's arguments as the text that `parse_kernel` reads."""

import json
from dataclasses import MISSING, fields
from typing import Any


def literal(value: object) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(literal, value))}]"
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else str(value)


def written_arguments(kernel: Any) -> str:
    """Those that differ from their defaults. Required ones and the length n go by position, and the rest by name."""
    return ", ".join(
        ("" if field.default is MISSING or field.name == "n" else f"{field.name}=") + literal(value)
        for field in fields(kernel)
        if (value := getattr(kernel, field.name)) != field.default
    )
