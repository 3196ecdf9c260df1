"""Stand-ins for an engine that fails, run in the real child process."""

import os
import time


def engine(incoming, behaviour):
    if behaviour == "crash":
        os._exit(139)
    if behaviour == "hang":
        time.sleep(60)
    if behaviour == "bug":
        return [][0]
    print("chatter that must not reach the answers", flush=True)
    return incoming.count
