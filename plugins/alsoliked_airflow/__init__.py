"""alsoliked under Airflow: operators, sensors, the report view and an embedded Airflow."""
