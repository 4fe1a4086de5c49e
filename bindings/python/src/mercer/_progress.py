"""The progress callback.

Every long call has one, even in silence: Python handles signals only while it runs bytecode, so
this is where Ctrl-C becomes a `KeyboardInterrupt`.
"""

from mercer._library import Handle, callback, ffi

# The library reports ten times a second, which would flood a log.
_SECONDS_BETWEEN_LINES = 1.0


class _Printer:
    def __init__(self, title: str) -> None:
        self._title, self._due = title, 0.0

    def __call__(self, fraction: float, violation: float, iterations: int, seconds: float) -> None:
        if seconds >= self._due:
            self._due = seconds + _SECONDS_BETWEEN_LINES
            print(
                f"[{self._title}] {fraction:4.0%} in {seconds:.1f} s: {iterations} iterations, "
                f"KKT violation {violation:.2g}",
                flush=True,
            )


def _report(user: Handle, *figures: float) -> int:
    if user != ffi.NULL:
        ffi.from_handle(user)(*figures)
    return 0


_REPORT = callback("mercer_progress_fn", _report)


def progress(title: str | None = None) -> tuple[Handle, Handle]:
    """A call's arguments `progress` and `user`. With a title, the progress is printed."""
    return _REPORT, ffi.NULL if title is None else ffi.new_handle(_Printer(title))
