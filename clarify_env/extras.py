"""How to add an extra to this installation, wherever it came from."""

import re
import shlex
import sys
from importlib.metadata import PackageNotFoundError, distribution


def install_command(extra: str) -> str:
    """A command for this interpreter and the tool that installed the library.

    It lists the extra's own requirements. The clone or wheel may be gone, and on a package index
    the name clarify-env may be somebody else's.
    """
    try:
        installed = distribution("clarify-env")
    except PackageNotFoundError:
        return f'pip install ".[{extra}]"'
    marker = re.compile(rf"""\s*;\s*extra == ['"]{re.escape(extra)}['"]$""")
    wanted = " ".join(f'"{marker.sub("", line)}"' for line in installed.requires or () if marker.search(line))
    python = shlex.quote(sys.executable)
    if (installed.read_text("INSTALLER") or "").strip() == "uv":  # Its environments have no pip.
        return f"uv pip install --python {python} {wanted}"
    return f"{python} -m pip install {wanted}"
