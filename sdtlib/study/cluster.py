"""A Dask cluster in place of this machine's threads."""

import logging
import sys
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from sdtlib.base.errors import InputError, SdtError

#: Seconds to wait for the scheduler to answer, and for a first or replacement worker to join it.
CONNECT_SECONDS, WORKER_SECONDS = 15, 60
RESUMES = "What was finished is saved, and the same command resumes."


@dataclass
class Cluster:
    """A connected client, and since when it has had no workers."""

    client: Any
    idle_since: float | None = None

    def check(self) -> None:
        """Raise an error if no result can be expected. Called whenever results are slow to come."""
        if self.client.status != "running":
            raise ConnectionError
        if self.client.nthreads():
            self.idle_since = None
        elif self.idle_since is None:
            self.idle_since = time.monotonic()
            message = f"The Dask scheduler has no workers. Waiting {WORKER_SECONDS} s for one."
            print(message, file=sys.stderr, flush=True)
        elif time.monotonic() - self.idle_since > WORKER_SECONDS:
            raise SdtError(f"No worker joined the Dask scheduler. {RESUMES}")


@contextmanager
def connect(address: str) -> Iterator[Cluster]:
    """The cluster at an address. Its loss is reported in one line."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError(
            'A scheduler needs Dask. In the project\'s folder, run: pip install ".[dask]"'
        ) from None
    try:
        client = Client(address, set_as_default=False, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise SdtError(f"No Dask scheduler answers at {address}: {error}") from None
    # Dask, Tornado and asyncio each log a traceback for every result that a lost scheduler owed.
    disabled = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        yield Cluster(client)
    except KilledWorker:
        raise SdtError(
            f"Dask's workers keep dying, perhaps for want of memory. {RESUMES}"
        ) from None
    except Exception as error:
        if client.status == "running" and not isinstance(error, OSError | CancelledError):
            raise
        raise SdtError(f"The Dask scheduler at {address} was lost. {RESUMES}") from None
    finally:
        client.close()
        logging.disable(disabled)
