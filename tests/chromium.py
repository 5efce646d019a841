"""Headless Chromium, driven over its DevTools pipe so that no port is opened."""

import json
import os
import select
import shutil
import subprocess
import time
from itertools import count

EXECUTABLE = os.name == "posix" and (shutil.which("chromium") or shutil.which("chromium-browser"))
FLAGS = (
    "--headless --disable-gpu --no-sandbox --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --remote-debugging-pipe"
)
PATIENCE_S = 90


class Chromium:
    def __init__(self, profile):
        # Chromium reads descriptor 3 and writes descriptor 4.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", EXECUTABLE]
        command += [*FLAGS.split(), f"--user-data-dir={profile}"]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self._numbers, self._unread, self._session, self._events = count(1), b"", {}, []

    def __enter__(self):
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.call(
            "Emulation.setDeviceMetricsOverride", width=1020, height=900, deviceScaleFactor=1, mobile=False
        )
        return self

    def __exit__(self, *_):
        # It quits when the pipe closes.
        self._process.stdin.close()
        try:
            self._process.wait(20)
        finally:
            self._process.kill()
            self._process.stdout.close()

    def _receive(self):
        while b"\0" not in self._unread:
            assert select.select([self._process.stdout], [], [], PATIENCE_S)[0], "Chromium does not answer"
            chunk = self._process.stdout.read(1 << 20)
            assert chunk, "Chromium has quit"
            self._unread += chunk
        message, self._unread = self._unread.split(b"\0", 1)
        return json.loads(message)

    def call(self, method, **params):
        number = next(self._numbers)
        message = {"id": number, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        while (reply := self._receive()).get("id") != number:
            self._events.append(reply)
        assert "error" not in reply, reply
        return reply["result"]

    def run(self, script):
        reply = self.call("Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def wait_for(self, condition):
        deadline = time.monotonic() + PATIENCE_S
        while not self.run(condition):
            assert time.monotonic() < deadline and not self.errors, (condition, self.errors)
            time.sleep(0.05)

    def open(self, path, fragment=""):
        self._events.clear()
        self.call("Page.navigate", url=path.as_uri() + fragment)
        while not self._heard("Page.loadEventFired"):
            self._events.append(self._receive())

    def drag(self, start, stop):
        for kind, (x, y) in (("mousePressed", start), ("mouseMoved", stop), ("mouseReleased", stop)):
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", buttons=1, clickCount=1)

    def _heard(self, *methods):
        return [event["params"] for event in self._events if event.get("method") in methods]

    @property
    def errors(self):
        """Anything at all on the console since the page was opened."""
        return self._heard("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded")

    @property
    def requests(self):
        urls = (event["request"]["url"] for event in self._heard("Network.requestWillBeSent"))
        return [url for url in urls if not url.startswith("data:")]
