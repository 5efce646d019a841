"""Install a built wheel, then the git URL, in a new venv, and use each offline and without torch."""

import json
import subprocess
import sys
import sysconfig
import tempfile
import venv
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[1]
OFFLINE = """
import importlib.util, runpy, sys

def refuse(event, _):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise SystemExit("It used the network.")

assert importlib.util.find_spec("torch") is None
sys.addaudithook(refuse)
runpy.run_module("earthfault", run_name="__main__")
"""


def run(*command: object) -> str:
    words = [str(word) for word in command]
    return subprocess.run(words, cwd=folder, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    venv.create(folder / "venv")
    scripts = Path(sysconfig.get_path("scripts", "venv", {"base": folder / "venv"}))
    pip = (sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check")
    run(*pip, "wheel", "--no-deps", "--wheel-dir", folder, REPOSITORY)
    (wheel,) = folder.glob("*.whl")
    for source in ((wheel,), ("--force-reinstall", "--no-deps", f"git+{REPOSITORY.as_uri()}")):
        run(*pip, "--python", folder / "venv", "install", "--no-compile", *source)
        sample, *verdict = run(scripts / "earthfault", "demo").splitlines()
        assert Path(sample).is_relative_to(folder) and "Earth fault on F2" in verdict[0], verdict
        page = folder / "report.html"
        answer = run(scripts / "python", "-c", OFFLINE, "diagnose", sample, "--json", "--report", page)
        assert json.loads(answer)["method"] == "general"
        assert "Earth fault on F2" in page.read_text(encoding="utf-8")
        page.unlink()
        print(f"Installed and used {Path(str(source[-1])).name}.")
