"""Finding out whether a call lets go of the GIL, without timing it."""

import sys
import threading


def is_released_by(call, attempts=200):
    """Return whether another thread gets to run Python while `call` runs."""
    go, ran = threading.Event(), []
    other = threading.Thread(target=lambda: ran.append(go.wait()))
    interval = sys.getswitchinterval()
    # With so long an interval the interpreter never takes the GIL away from this thread.
    sys.setswitchinterval(1000)
    try:
        other.start()
        go.set()
        for _ in range(attempts):
            call()
            if ran:
                return True
        return False
    finally:
        sys.setswitchinterval(interval)
        other.join()
