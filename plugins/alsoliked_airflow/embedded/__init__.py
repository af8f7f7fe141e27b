"""An Airflow of our own, for trying the DAGs. Airflow runs in child processes and is never imported here."""
