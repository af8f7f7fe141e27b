"""A program that runs one of our DAGs once, with no scheduler: `python -m THIS recommendations FILE`.

It adds the name of each task that succeeds to FILE, and its exit status says whether all of them did.
"""

import sys
from importlib import import_module
from pathlib import Path

from airflow.sdk import Context
from airflow.utils.db import initdb


def main(module: str, finished_tasks: str) -> None:
    def note(context: Context) -> None:
        with Path(finished_tasks).open("a") as file:
            print(context["task"].task_id, file=file)

    initdb()
    dag = import_module(f"alsoliked_airflow.dags.{module}").dag
    for task in dag.tasks:
        task.retries = 0  # Someone is watching.
        task.on_success_callback = [note]
    sys.exit(dag.test(logical_date=None).state != "success")


if __name__ == "__main__":
    main(*sys.argv[1:])
