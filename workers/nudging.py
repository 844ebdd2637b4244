"""Tells the workers that a run may be due. The sweep makes up for any message that is lost."""

import logging

from workers.queue import abandoned, next_in_line

logger = logging.getLogger(__name__)


def nudge() -> None:
    # Imported late: they would cost the web server 25 MB before its first launch.
    from kombu.exceptions import OperationalError
    from sqlalchemy.exc import IntegrityError, SQLAlchemyError

    from workers.celery import app

    try:
        for run_id in next_in_line() + abandoned():
            app.send_task("workers.tasks.execute_run", [run_id], retry=False, ignore_result=True)
    except IntegrityError:
        return  # another process was making the embedded queue just then
    except (OperationalError, SQLAlchemyError) as error:
        logger.warning("The broker is out of reach, so runs wait until it is back: %s", error)
