"""What differs by operating system. `posix` and `windows` give the same names, and `posix` explains them.

`list` loads one of the two, so each imports what is slow inside the function that needs it.
"""

import sys

if sys.platform == "win32":
    from t3poll.support.system import windows as system
else:
    from t3poll.support.system import posix as system

__all__ = ["system"]
