"""
For each item, how many lists it shares with every other item: the two-job variant, with nothing pruned.
It reads `input.links`, or `input.paths` if the config has no links, and publishes in `cooccurrence/`
below the config's `out`.

#### Which data a run reads
Everything up to and including the **UTC day before its logical date**, or before the day it was triggered
if it has none. The param `date` names the last day outright.

#### How to rerun
Mend the cause that the failed task's log gives, then clear it with its downstream tasks.
"""

from pathlib import Path
from typing import Any

from airflow.sdk import DAG

from alsoliked.stages import COOCCURRENCE
from alsoliked_airflow.config import Config
from alsoliked_airflow.nightly import DATE, nightly_dag
from alsoliked_airflow.operators import Clean, Publish, Stage
from alsoliked_airflow.sensors import input_sensor


def cooccurrence_dag(dag_id: str, config_file: str | Path | None = None, **dag_arguments: Any) -> DAG:
    config = Config.find(COOCCURRENCE, config_file)
    with nightly_dag(dag_id, config, DATE, __doc__, dag_arguments) as dag:
        wait_for_input = input_sensor(task_id="wait_for_input", config=config)
        clean = Clean(task_id="clean", config=config)

        group_by_user = Stage(task_id="group_by_user", config=config)  # lines -> each list's items
        cooccurrence = Stage(task_id="cooccurrence", config=config)  # -> counts of items seen together

        publish = Publish(task_id="publish", config=config)

        wait_for_input >> clean >> group_by_user >> cooccurrence >> publish
    return dag


dag = cooccurrence_dag("alsoliked_cooccurrence")
