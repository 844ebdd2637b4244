"""The thread in every worker that says it is alive, and hands on runs that nobody holds."""

import logging
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any

from celery import signals
from django.conf import settings
from django.db import connection

from workers import notices, queue
from workers.lease import stopping
from workers.nudging import nudge, nudge_the_watch

logger = logging.getLogger(__name__)


_sending = ThreadPoolExecutor(1)


def _send(notice: notices.Notice) -> None:
    with closing(connection):
        notices.send(notice)


def _sweep() -> None:
    """Sends a heartbeat, hands on what is due and sends notices, until the worker stops."""
    while not stopping.is_set():
        try:
            queue.heartbeat()
            nudge()
            nudge_the_watch()
            for notice in notices.due():  # a slow receiver must not hold up the heartbeat
                _sending.submit(_send, notice)
            _prune_embedded_broker()
        except Exception:
            # Without this thread no run would ever be recovered, so it outlives any error.
            logger.exception("The sweep failed, and will try again")
            connection.close()
        stopping.wait(queue.HEARTBEAT_SECONDS)
    queue.sign_off()


def _prune_embedded_broker() -> None:
    """kombu marks a delivered message, but never deletes it."""
    if not settings.REDIS_URL and settings.BROKER_FILE.exists():
        with closing(sqlite3.connect(settings.BROKER_FILE, timeout=20)) as broker, broker:
            if broker.execute("PRAGMA table_info(kombu_message)").fetchall():
                broker.execute("DELETE FROM kombu_message WHERE NOT visible")


_thread = threading.Thread(target=_sweep, name="sweep", daemon=True)


@signals.worker_init.connect
def _poll_quickly(**_: Any) -> None:
    # As a transport option this would be passed on to SQLAlchemy, which refuses it.
    from kombu.transport.sqlalchemy import Transport

    Transport.polling_interval = 0.25


@signals.worker_ready.connect
def _start(**_: Any) -> None:
    _thread.start()


@signals.worker_shutting_down.connect
def _stop(**_: Any) -> None:
    stopping.set()


@signals.worker_shutdown.connect
def _wait(**_: Any) -> None:
    if _thread.is_alive():
        _thread.join(5)
