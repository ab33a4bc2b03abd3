"""The machine that a time was measured on, in a few words."""

import platform
import re
from pathlib import Path

from joblib import cpu_count


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    processor = model[1] if model else platform.processor() or platform.machine()
    return f"{cpu_count()} cores of {processor}, Python {platform.python_version()}"
