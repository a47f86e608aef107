"""Playing a study's episodes here, on several cores, or on a Dask cluster."""

import contextlib
import functools
import itertools
import math
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
import uuid
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool
from typing import Any

from courier_gym.errors import CourierGymError
from courier_gym.evaluation.jobs import Job, Outcome
from courier_gym.evaluation.playing import compilation_timed, shared_generators_restored
from courier_gym.policies.loading import describe

Work = Sequence[tuple[Job, Sequence[int]]]  # each job with the seeds that it has still to play
Finished = Generator[tuple[Job, int, Outcome], None, None]
Task = tuple[int, bytes, Sequence[int]]  # its number, a packed job and some of its seeds
Answers = Iterator[tuple[int, list[Outcome]]]

CONNECT_SECONDS = 10
_MOST_DEATHS_IN_A_ROW = 3
_TASKS_A_JOB = 16
_IDLE_SECONDS = 60
_WORKERS_DIE = "workers keep dying. An agent may crash or run out of memory: try it with one job."
_dask_thread = threading.local()


def play_here(work: Work) -> Finished:
    with shared_generators_restored(), compilation_timed():
        for job, seeds in work:
            play = job.prepare()
            for seed in seeds:
                yield job, seed, play(seed)


def play_on_workers(work: Work, jobs: int, scheduler: str | None, one_by_one: bool) -> Finished:
    """With `one_by_one`, each episode comes back as it ends, so that an interrupt loses none."""
    study = uuid.uuid4()  # workers outlive a study, and must build the next one's agents afresh
    owners: list[Job] = []
    tasks: list[Task] = []
    for job, seeds in work:
        packed = _pack(job, study)
        size = 1 if one_by_one else math.ceil(len(seeds) / _TASKS_A_JOB / jobs)
        for start in range(0, len(seeds), size):
            tasks.append((len(tasks), packed, seeds[start : start + size]))
            owners.append(job)
    for number, outcomes in _on_cores(tasks, jobs) if scheduler is None else _on_cluster(tasks, scheduler):
        for seed, outcome in zip(tasks[number][2], outcomes, strict=True):
            yield owners[number], seed, outcome


def _on_cores(tasks: list[Task], jobs: int) -> Answers:
    import joblib

    waiting, deaths = dict(enumerate(tasks)), 0
    while waiting:
        parallel = joblib.Parallel(
            jobs,
            "loky",
            return_as="generator_unordered",
            batch_size=1,
            initializer=_end_with,
            initargs=(os.getpid(),),
        )
        answers = parallel(joblib.delayed(_play)(task) for task in list(waiting.values()))
        try:
            for number, outcomes in answers:
                del waiting[number]
                deaths = 0
                yield number, outcomes
        except BrokenProcessPool as error:
            if (deaths := deaths + 1) == _MOST_DEATHS_IN_A_ROW:
                raise CourierGymError(_WORKERS_DIE) from error
        finally:
            with warnings.catch_warnings(action="ignore"):  # of the tasks that an interrupt drops
                answers.close()


def _on_cluster(tasks: list[Task], scheduler: str) -> Answers:
    """Dask itself gives a dead worker's tasks to another."""
    try:
        import distributed
    except ModuleNotFoundError as error:
        raise CourierGymError("a scheduler needs Dask: install courier-gym's extra [dask].") from error
    dask: Any = distributed
    try:
        client = dask.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise CourierGymError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from error
    with client:
        futures = (client.submit(functools.partial(_play_on_dask, task), pure=False) for task in tasks)
        running = dask.as_completed(loop=client.loop)
        running.update(itertools.islice(futures, 1000))
        for future in running:
            try:
                yield future.result()
            except dask.KilledWorker as error:
                raise CourierGymError(_WORKERS_DIE) from error
            running.update(itertools.islice(futures, 1))


def _pack(job: Job, study: uuid.UUID) -> bytes:
    import cloudpickle

    try:
        return bytes(cloudpickle.dumps((job, study)))
    except Exception as error:
        raise CourierGymError(
            f"the agent {job.agent.label!r} cannot be sent to a worker, so name it as file.py:attr "
            f"or use one job: {describe(error)}"
        ) from error


def _play_on_dask(task: Task) -> tuple[int, list[Outcome]]:
    """In a process of its own: Dask's threads draw from `random` too, which would shift an agent's draws."""
    from joblib.externals import loky

    multiprocessing.current_process().daemon = False  # or else a worker may start no process
    for _ in range(_MOST_DEATHS_IN_A_ROW):
        if not hasattr(_dask_thread, "pool"):
            _dask_thread.pool = loky.ProcessPoolExecutor(
                1, timeout=_IDLE_SECONDS, initializer=_end_with, initargs=(os.getpid(),)
            )
        try:
            return _dask_thread.pool.submit(_play, task).result()  # type: ignore[no-any-return]
        except BrokenProcessPool:
            del _dask_thread.pool
    raise CourierGymError(_WORKERS_DIE)


def _end_with(parent: int) -> None:
    """A parent that is killed cannot stop its workers, so each one watches for that."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        signal.raise_signal(signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()


def _play(task: Task) -> tuple[int, list[Outcome]]:
    number, packed, seeds = task
    with contextlib.redirect_stdout(sys.stderr), compilation_timed():
        return number, list(map(_prepared(packed), seeds))


@functools.lru_cache(maxsize=2)
def _prepared(packed: bytes) -> Callable[[int], Outcome]:
    job: Job = pickle.loads(packed)[0]
    return job.prepare()
