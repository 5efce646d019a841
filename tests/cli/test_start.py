"""What a diagnosis loads decides how soon it answers."""

import subprocess
import sys
from importlib.resources import files

SLOW_TO_IMPORT = {
    "dask",
    "h5py",
    "jinja2",
    "matplotlib",
    "numba",
    "pandas",
    "plotly",
    "polars",
    "scipy",
    "torch",
}
SCRIPT = """
import sys
from earthfault.cli import main
try:
    main()
finally:
    print(*sys.modules, file=sys.stderr)
"""


def test_diagnosing_one_record_loads_no_slow_library():
    record = files("earthfault").joinpath("samples/demo.cfg")
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT, "diagnose", str(record)], capture_output=True, check=True
    )
    loaded = set(done.stderr.decode().split())
    assert b"Earth fault on F2" in done.stdout
    assert "numpy" in loaded
    assert not loaded & SLOW_TO_IMPORT
