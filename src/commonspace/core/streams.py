"""Standard output in our own processes. The library never changes it."""

import io
import sys


def escape_unencodable_output() -> None:
    r"""Print a character that the output's encoding lacks as an escape, such as `\u0394`.

    By default Python raises an error. On Windows, redirected output is in a code page such as
    cp1252, so one Greek letter in a name would end a command. The encoding is not changed, because
    the program that reads the output expects it. Standard error escapes such characters already.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
