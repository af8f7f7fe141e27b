"""A run's report, behind Airflow's login."""

from pathlib import Path

from airflow.api_fastapi.auth.managers.models.resource_details import DagAccessEntity
from airflow.api_fastapi.common.db.common import SessionDep
from airflow.api_fastapi.core_api.security import requires_access_dag
from airflow.models import DagRun
from airflow.models.dagbag import DBDagBag
from fastapi import Depends, FastAPI, HTTPException
from fastapi.responses import HTMLResponse
from sqlalchemy import select

from alsoliked.errors import AlsolikedError
from alsoliked.stages import RECOMMENDATIONS
from alsoliked_airflow.config import Config
from alsoliked_airflow.nightly import data_date, run_key

# The page shows users' text, so it gets an origin of its own, which cannot act as the signed-in user.
HEADERS = {"Content-Security-Policy": "sandbox allow-scripts", "Cache-Control": "no-store"}

app = FastAPI(openapi_url=None, dependencies=[Depends(requires_access_dag("GET", DagAccessEntity.RUN))])


@app.get("/dags/{dag_id}/runs/{run_id}/report")
def report(dag_id: str, run_id: str, session: SessionDep) -> HTMLResponse:
    """The URL only picks a run in Airflow's database. Its folder follows from the DAG's own config."""
    from alsoliked.pipeline.run import run_id as folder_name
    from alsoliked.report import render
    from alsoliked.store import Store
    from alsoliked.store.run_folder import RunFolder

    dag_run = session.scalar(select(DagRun).where(DagRun.dag_id == dag_id, DagRun.run_id == run_id))
    dag = DBDagBag().get_dag_for_run(dag_run, session) if dag_run else None
    config_file = getattr(dag.task_dict.get("check"), "config_file", None) if dag else None
    if config_file is None:
        raise HTTPException(404, "There is no such run of an alsoliked DAG.")
    try:
        store = Store.of(Config(RECOMMENDATIONS, Path(config_file)).connected())
        folder = RunFolder(store, folder_name(data_date(dag_run), run_key(dag_run)))
        if folder.start() is None:
            raise HTTPException(404, f"{folder.location} holds no run. It has not begun, or has expired.")
        return HTMLResponse(render(folder), headers=HEADERS)
    except AlsolikedError as error:
        raise HTTPException(503, f"The API server cannot read this run: {error}") from None
