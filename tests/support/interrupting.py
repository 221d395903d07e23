"""Ctrl-C for a real process."""

import signal
import subprocess
import sys


def status_after_ctrl_c(*python_arguments, cwd):
    """Interrupt Python once it prints "blocking", and give its exit status."""
    with subprocess.Popen(
        [sys.executable, *python_arguments],
        cwd=cwd,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A background job ignores it.
    ) as process:
        try:
            assert process.stdout.readline() == b"blocking\n"
            process.send_signal(signal.SIGINT)
            return process.wait(60)
        finally:
            process.kill()
