"""Drives a live profiler with threads, forks, exceptions and interrupts, in a seeded order.

Each round is a process of its own. It must not crash or hang, no answer may change, no Ctrl-C may
be swallowed, and the store must hold every run. EXECTIME_ROUNDS sets how many rounds there are,
and EXECTIME_SEED the first one's seed.
"""

import atexit
import contextlib
import faulthandler
import gc
import multiprocessing
import os
import random
import signal
import sqlite3
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import exectime
from exectime import saver

KINDS = 4
PATIENCE_S = 120


class Subject(NamedTuple):
    """`profile(store)` is a context manager that gives `call`. `call(n)` returns `answers[n]` for
    n in range(KINDS), as plain values, and `call(-1)` raises from inside the model."""

    profile: Callable
    answers: list
    warmup_runs: int  # the most that each process may leave out


class EndingError(Exception):
    pass


class Player:
    """One process of a round."""

    def __init__(self, subject, seed, path, call):
        self.subject, self.path, self.call = subject, path, call
        self.random = random.Random(seed)
        self.answered = []
        self.interrupted = 0

    def ask(self, number):
        answer = self.call(number % KINDS)
        self.answered.append(number)
        assert answer == self.subject.answers[number % KINDS], "an answer changed"

    def serve(self, count=None):
        for number in range(count or self.random.randint(1, 20)):
            self.ask(number)

    def fail(self):
        try:
            self.call(-1)
        except exectime.Error:
            raise
        except Exception:
            return
        raise AssertionError("the model's exception was swallowed")

    def pause(self):
        time.sleep(self.random.random() * 0.02)

    def interrupt(self):
        def press(_, frame):
            pressed.append(str(frame))
            raise KeyboardInterrupt

        pressed = []
        signal.signal(signal.SIGALRM, press)
        self.interrupted += 1
        gc.disable()  # Python itself drops an exception in a finalizer that the collector calls.
        with contextlib.suppress(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 1e-6 + self.random.random() * 0.002)
            while not pressed:
                self.ask(len(self.answered))
            raise AssertionError(f"Ctrl-C was swallowed in {pressed}")
        gc.enable()

    def use_threads(self):
        """They go on while this thread does something else."""
        with ThreadPoolExecutor(3) as pool:
            jobs = [pool.submit(self.serve, self.random.randint(1, 40)) for _ in range(3)]
            self.random.choice([self.serve, self.fail, self.interrupt])()
            for job in jobs:
                job.result()

    def lock_store(self):
        with contextlib.closing(sqlite3.connect(self.path, timeout=PATIENCE_S)) as other:
            other.execute("BEGIN EXCLUSIVE")
            self.serve()
            self.pause()
            self.serve()

    def fork(self):
        """The worker either is multiprocessing's, or leaves as a program does."""
        worker = Player(self.subject, self.random.random(), self.path, self.call)
        if self.random.random() < 0.5:
            process = multiprocessing.get_context("fork").Process(target=worker.play)
            process.start()
            self.serve()
            process.join()
            assert process.exitcode == 0, f"a worker ended with {process.exitcode}"
        else:
            child = start(worker.play)
            self.serve()
            assert (status := wait(child)) == 0, f"a worker ended with {status}"

    def play(self, *more_moves):
        moves = [self.serve, self.fail, self.pause, self.interrupt, self.use_threads, *more_moves]
        for move in self.random.choices(moves, k=self.random.randint(1, 8)):
            move()
        with open(f"{self.path}.ledger", "a") as ledger:
            print(len(self.answered), self.interrupted, file=ledger)


def start(work):
    sys.stdout.flush()
    if child := os.fork():
        return child
    status = 1
    try:
        work()
        atexit._run_exitfuncs()
        status = 0
    except BaseException:
        traceback.print_exc()
    finally:
        sys.stderr.flush()
        os._exit(status)


def wait(child):
    watchdog = threading.Timer(PATIENCE_S, os.kill, [child, signal.SIGABRT])
    watchdog.start()
    status = os.waitpid(child, 0)[1]
    watchdog.cancel()
    watchdog.join()
    return os.waitstatus_to_exitcode(status)


def play_round(subject, seed, path):
    faulthandler.enable(sys.__stderr__)
    warnings.simplefilter("ignore")
    chance = random.Random(seed)
    # Saves must fall in the midst of a round, which is far shorter than the usual pause.
    saver._FIRST_PAUSE_S = saver._USUAL_PAUSE_S = saver._LONGEST_PAUSE_S = chance.random() * 0.01
    store = exectime.Store(path)
    block = subject.profile(store)
    player = Player(subject, seed, path, block.__enter__())
    player.play(player.fork, player.fork, player.lock_store, store.close)
    ending = chance.choice([None, EndingError(), KeyboardInterrupt(), SystemExit(0), "no exit"])
    if ending == "no exit":
        play_round.kept = block
    else:
        block.__exit__(ending and type(ending), ending, None)


def run(subject, folder, rounds):
    """Returns how many answers were checked."""
    first, total = int(os.environ.get("EXECTIME_SEED", "0")), 0
    for seed in range(first, first + int(os.environ.get("EXECTIME_ROUNDS", rounds))):
        path = folder / f"{seed}.db"
        status = wait(start(lambda: play_round(subject, seed, path)))  # noqa: B023
        assert status == 0, f"seed {seed} ended with {status}"
        ledger = folder / f"{seed}.db.ledger"
        counts = [tuple(map(int, line.split())) for line in ledger.read_text().splitlines()]
        least = sum(max(answered - subject.warmup_runs, 0) for answered, _ in counts)
        most = sum(map(sum, counts))
        saved = sum(row["runs"] for row in exectime.Store(path).workloads())
        assert least <= saved <= most, f"seed {seed}: {saved} runs are saved, of {counts}"
        total += most
        ledger.unlink()
        path.unlink(missing_ok=True)
    return total
