"""The machine that benchsite runs on."""

import os
import selectors
import signal
import subprocess
import tempfile

from workers.shell.base import Exchange, Shell

# Not the site's own settings and secrets, nor a MYSQL_HOST that points at another server.
INHERITED = ("PATH", "HOME", "USER", "LOGNAME", "LD_LIBRARY_PATH")


class LocalShell(Shell):
    """Runs each script in a child process."""

    def close(self) -> None:
        """There is no connection to drop."""

    def _exchange(self, script: bytes) -> Exchange:
        with tempfile.TemporaryFile() as stdin:
            stdin.write(script)
            stdin.seek(0)
            process = subprocess.Popen(
                ["/bin/sh"],
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd="/",
                env={name: os.environ[name] for name in INHERITED if name in os.environ},
                start_new_session=True,
            )
        with process, selectors.DefaultSelector() as selector:
            assert process.stdout and process.stderr
            selector.register(process.stdout, selectors.EVENT_READ, "out")
            selector.register(process.stderr, selectors.EVENT_READ, "err")
            try:
                while selector.get_map():
                    read = {"out": b"", "err": b""}
                    for key, _ in selector.select(0.25):
                        read[key.data] = os.read(key.fd, 1 << 20)
                        if not read[key.data]:
                            selector.unregister(key.fileobj)
                    yield read["out"], read["err"]
                return process.wait()
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)
