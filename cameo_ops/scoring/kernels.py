"""How numba compiles the inner loops: cached on disk, with the GIL released."""

import logging
from functools import cache

from numba import njit
from numba.core import event

log = logging.getLogger(__name__)

# NumPy's error model drops the checks for division by zero, which keep loops from being vectorised.
kernel = njit(cache=True, nogil=True, error_model="numpy")

# For loops that add up floats: vectorising them changes the order of the sum. NaN keeps its meaning.
summing_kernel = njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz", "arcp"})


class _Announcer(event.Listener):
    has_spoken = False

    def on_start(self, _: object) -> None:
        if not self.has_spoken:
            self.has_spoken = True
            log.info("Compiling the scoring kernels. This happens once, and takes about a minute.")

    def on_end(self, _: object) -> None:
        pass


@cache
def report_compiling() -> None:
    """Log a line when a kernel is compiled, rather than loaded from the cache."""
    event.register("numba:compile", _Announcer())
