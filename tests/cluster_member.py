"""A scheduler or a worker on loopback. conftest.py runs this, with `given` already set."""

import asyncio
import multiprocessing
import os

import dask
from distributed import Scheduler, Worker

LOOPBACK = {"host": "127.0.0.1", "port": 0, "dashboard": False, "dashboard_address": "127.0.0.1:0"}
CALM = {
    "distributed.scheduler.worker-ttl": None,  # a loaded machine must not look like a death
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
}


async def serve(pipe, scheduler, options, set_up, environment, folder):
    os.environ.clear()
    os.environ.update(environment, GPULAB_STORE=str(folder / "store"))
    os.chdir(folder)
    exec(set_up, {})
    dask.config.set(CALM, temporary_directory=str(folder))
    if scheduler:
        member = await Worker(scheduler, memory_limit=0, **LOOPBACK, **options)
    else:
        member = await Scheduler(**LOOPBACK, **options)
    pipe.send(member.address)
    while multiprocessing.parent_process().is_alive():
        await asyncio.sleep(0.5)
    os._exit(0)


asyncio.run(serve(**globals()["given"]))
