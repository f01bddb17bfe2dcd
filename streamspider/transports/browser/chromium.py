"""Starting Chromium cut off from the network, and seeing that it ends."""

import asyncio
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from streamspider.errors import InputError
from streamspider.rules.error_text import printable
from streamspider.transports.browser.devtools import BrowserLost, DevTools

_STARTING_TIME, _LONGEST_PARENT = 60.0, 25
_INHERITED = ("LANG", "LC_", "TZ", "LD_LIBRARY_PATH", "FONTCONFIG_", "CHROME_DEVEL_SANDBOX")
_SANDBOX_ADVICE = (
    ": its sandbox cannot be set up. Install chromium-sandbox, or allow user namespaces. "
    "In a container, see docs/rendering.md."
)
_FEATURES_OFF = (
    *("BackForwardCache", "RenderDocument", "Prerender2", "SpareRendererForSitePerProcess"),
    *("HttpsUpgrades", "HttpsFirstBalancedModeAutoEnable", "MediaRouter", "DialMediaRouteProvider"),
    *("Translate", "OptimizationHints", "AutofillServerCommunication", "PaintHolding"),
    *("WebRtcHideLocalIpsWithMdns", "LocalNetworkAccessChecks"),
    # Parts of a window that are pages themselves. Each tab would start a process for them.
    *("WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "WebUIOmniboxFullPopup", "InitialWebUI"),
    *("WebUIReloadButton", "PreloadTopChromeWebUI"),
)
_FLAGS = (
    *("--headless", "--remote-debugging-pipe", "--no-startup-window", "--no-first-run"),
    # What is not intercepted goes to a proxy that never answers. These close the ways around it.
    "--proxy-bypass-list=<-loopback>",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    *("--disable-extensions", "--disable-component-extensions-with-background-pages"),
    *("--disable-default-apps", "--disable-breakpad", "--disable-crash-reporter"),
    *("--disable-background-timer-throttling", "--disable-renderer-backgrounding"),
    *("--disable-backgrounding-occluded-windows", "--disable-ipc-flooding-protection"),
    *("--disable-gpu", "--disable-dev-shm-usage", "--disable-hang-monitor", "--mute-audio"),
    *("--password-store=basic", "--use-mock-keychain", "--block-new-web-contents"),
    # An image that failed, and was not just left out, would have `onerror` swap its address.
    "--blink-settings=imagesEnabled=false",
    "--log-level=3",
    f"--disable-features={','.join(_FEATURES_OFF)}",
)
# It waits for its input to close, which happens however the worker ends, even by `kill -9`.
_KEEPER = 'read -r _; kill -s KILL -- "-$0"; rm -rf -- "$1" || { sleep 1; rm -rf -- "$1"; }'


class Chromium:
    """One running browser, with a profile and a process group of its own."""

    @classmethod
    async def start(cls, program: str) -> Self:
        """Raises an `InputError` that says why it does not start."""
        try:
            browser = cls(program)
        except OSError as error:
            raise InputError(f"{program} does not start: {error.strerror}.") from None
        try:
            await asyncio.get_running_loop().create_unix_connection(
                lambda: browser.devtools, sock=browser._pipe
            )
            async with asyncio.timeout(_STARTING_TIME):
                await browser.devtools.call("Browser.getVersion")
        except BaseException as error:
            said = browser._last_words()
            await browser.close()
            if isinstance(error, BrowserLost | TimeoutError):
                raise InputError(f"{program} does not start{said}") from None
            raise
        return browser

    def __init__(self, program: str) -> None:
        self.devtools = DevTools()
        with ExitStack() as undo:
            # Chromium makes a socket in there, whose path must be short.
            parent = "/tmp" if len(tempfile.gettempdir()) > _LONGEST_PARENT else None
            self._folder = folder = Path(tempfile.mkdtemp("", "streamspider-browser-", parent))
            undo.callback(shutil.rmtree, folder, ignore_errors=True)
            self._dead_end = undo.enter_context(socket.socket())
            self._dead_end.bind(("127.0.0.1", 0))  # and never listens
            self._pipe, theirs = socket.socketpair()
            undo.enter_context(self._pipe)
            with theirs:
                self._process = self._launch(program, theirs)
            undo.callback(self._process.kill)
            self._keeper = subprocess.Popen(
                ["/bin/sh", "-c", _KEEPER, str(self._process.pid), folder],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            undo.pop_all()

    async def kill_pages_over(self, size: int) -> None:
        """Kill each page's process that takes more bytes. No flag limits buffers or the DOM."""
        for process in (await self.devtools.call("SystemInfo.getProcessInfo"))["processInfo"]:
            with suppress(OSError):
                if process["type"] == "renderer" and _private_memory(process["id"]) > size:
                    os.kill(process["id"], signal.SIGKILL)

    async def close(self) -> None:
        self.devtools.close()
        await asyncio.to_thread(self._end)

    def _launch(self, program: str, pipe: socket.socket) -> subprocess.Popen[bytes]:
        folder, port = str(self._folder), self._dead_end.getsockname()[1]
        flags = [*_FLAGS, f"--user-data-dir={folder}", f"--proxy-server=127.0.0.1:{port}"]
        flags += ["--no-sandbox"] * (os.geteuid() == 0)  # it refuses to run as root with one
        # The worker's own environment holds its secrets.
        environment = {"PATH": os.environ.get("PATH", os.defpath), "HOME": folder, "TMPDIR": folder}
        environment |= {k: v for k, v in os.environ.items() if k.startswith(_INHERITED)}
        with (self._folder / "errors").open("wb") as errors:
            return subprocess.Popen(
                ["/bin/sh", "-c", 'exec "$0" "$@" 3<&0 4>&0 </dev/null', program, *flags],
                stdin=pipe.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=errors,
                env=environment,
                start_new_session=True,
            )

    def _last_words(self) -> str:
        said = (self._folder / "errors").read_text(errors="replace").strip()
        if "sandbox" in said.lower() or "namespace" in said:
            return _SANDBOX_ADVICE
        return f": {printable(said.splitlines()[-1][:300])}" if said else ", or is no Chromium."

    def _end(self) -> None:
        self._keeper.communicate()
        self._process.wait()
        self._dead_end.close()


def _private_memory(pid: int) -> int:
    _, resident, shared, *_ = map(int, Path(f"/proc/{pid}/statm").read_text().split())
    return (resident - shared) * os.sysconf("SC_PAGE_SIZE")
