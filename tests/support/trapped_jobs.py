"""The side of `traps` that runs in the child process."""

import os
import pickle
import time
from contextlib import ExitStack
from unittest import mock

CRASH, HANG, ONCE = b"REMARK CRASH\n", b"REMARK HANG\n", b"REMARK ONCE\n"


def trapped(job, has_traps, always_crashes, breaks, mark, *arguments):
    seen = pickle.dumps(arguments)
    if always_crashes or (has_traps and CRASH.strip() in seen):
        os.abort()
    if has_traps and HANG.strip() in seen:
        time.sleep(3600)
    if has_traps and ONCE.strip() in seen and not mark.exists():
        mark.touch()
        raise MemoryError
    with ExitStack() as stack:
        for word, (module, name) in breaks.items():
            if word in seen:
                stack.enter_context(mock.patch(f"{module}.{name}", side_effect=ZeroDivisionError("trapped")))
        return job(*arguments)
