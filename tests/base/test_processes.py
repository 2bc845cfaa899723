import asyncio
import os
import subprocess
import sys
import time

import psutil
import pytest

from stepglass.base.language import current_language, set_language
from stepglass.base.processes import Budget, KeptProcess, OverBudget, ProcessFailed, in_process

ROOMY = Budget(seconds=100, megabytes=300)
# It writes its process id, and then stays in C code that never releases the interpreter lock.
STUCK = "import os, re; os.mkdir({!r} + '/' + str(os.getpid())); re.match('(a+)+b', 'a' * 99)"


async def until(condition):
    async with asyncio.timeout(30):
        while not (value := condition()):
            await asyncio.sleep(0.02)
    return value


async def started(folder):
    return psutil.Process(int((await until(lambda: list(folder.iterdir())))[0].name))


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


async def test_work_runs_elsewhere_in_the_persons_language_and_may_print():
    assert await in_process(ROOMY, os.getpid) != os.getpid()
    assert await in_process(ROOMY, os.write, 1, b"noise") == 5
    set_language("zh")
    try:
        assert await in_process(ROOMY, current_language) == "zh"
    finally:
        set_language("en")


async def test_the_limits_end_the_work():
    before = set(psutil.Process().children())
    with pytest.raises(OverBudget, match="over 1 seconds"):
        await in_process(Budget(1, 300), time.sleep, 600)
    with pytest.raises(OverBudget, match="over 100 MB"):
        await in_process(Budget(100, 100), exec, "a = b'a' * 200_000_000\nwhile True: pass")
    assert set(psutil.Process().children()) <= before


async def test_a_crash_and_an_error_are_explained():
    with pytest.raises(ProcessFailed, match=r"ended unexpectedly \(code 7\)"):
        await in_process(ROOMY, os._exit, 7)
    with pytest.raises(ProcessFailed, match="ValueError: invalid literal"):
        await in_process(ROOMY, int, "a")


async def test_stop_ends_the_process(tmp_path):
    (folder := tmp_path / "ids").mkdir()
    task = asyncio.create_task(in_process(ROOMY, exec, STUCK.format(str(folder))))
    child = await started(folder)
    task.cancel()
    await until(lambda: has_ended(child))


async def test_the_process_does_not_outlive_a_killed_parent(tmp_path):
    (folder := tmp_path / "ids").mkdir()
    seconds = 100 if sys.platform == "linux" else 10  # elsewhere, its own timer ends stuck C code
    code = (
        "import asyncio, sys; from stepglass.base.processes import *;"
        f"asyncio.run(in_process(Budget({seconds}, 300), exec, sys.argv[1]))"
    )
    with subprocess.Popen([sys.executable, "-P", "-c", code, STUCK.format(str(folder))]) as parent:
        try:
            child = await started(folder)
        finally:
            parent.kill()
    await until(lambda: has_ended(child))


async def test_a_kept_process_serves_the_next_job_until_it_is_idle_or_ended():
    kept, budget = KeptProcess(idle_seconds=600), Budget(60, 500)
    first = await kept.run(budget, os.getpid)
    assert await kept.run(budget, os.getpid) == first
    kept.end()
    assert not psutil.pid_exists(first)
    brief = await KeptProcess(idle_seconds=0).run(budget, os.getpid)
    await until(lambda: not psutil.pid_exists(brief))
