"""Install the wheel for Windows' Python under Wine, and there run the demo, an agent's wake and the tests.

It needs Debian's wine64 and binutils, micromamba, and the `proof` extra. Words after `--` go to pytest.
"""

import argparse
import json
import sys
from pathlib import Path

from proof import sandbox
from proof.sandbox import CACHE, check
from proof.windows import wine


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pytest", nargs="*", help="such as the tests to run in place of all")
    options = parser.parse_args()
    python, dependencies = wine.download()
    built = CACHE / "windows" / "built"
    if not sandbox.is_inside():  # Building needs the network.
        wine.build_wheel(built)

    with wine.Windows(sandbox.enter(Path(sys.executable), tools=("setarch",))) as windows:
        windows.install(python, built, dependencies)
        where = windows.run("python", "-c", "import sys, t3poll; print(sys.platform, t3poll.__file__)")
        check(
            where.startswith("win32") and "site-packages" in where,
            "pip for Windows installed the wheel",
            where,
        )
        played = json.loads(windows.run("t3poll", "demo"))
        check((played["changes"], played["wakes"]) == (15, 5), "the demo's 15 changes gave 5 wakes", played)
        windows.run("python", "-um", "proof.windows.outliving", shown=True)
        windows.run("pytest", "-q", "-rfEs", *options.pytest, shown=True)
        print("ok      the tests passed")


main()
