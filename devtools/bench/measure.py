"""Runs a command and prints its CPU seconds, wall seconds, peak megabytes and exit status.

This is a process of its own because a child's peak memory starts at its parent's size.
"""

import os
import sys
import time

if __name__ == "__main__":
    silence = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_WRONLY, 0) for stream in (1, 2)]
    start = time.perf_counter()
    child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=silence)
    _, status, usage = os.wait4(child, 0)
    wall, megabytes = time.perf_counter() - start, usage.ru_maxrss / 1024
    print(usage.ru_utime + usage.ru_stime, wall, megabytes, os.waitstatus_to_exitcode(status))
