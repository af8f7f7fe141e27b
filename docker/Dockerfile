# Both images of docker-compose.yaml. The build context is the project's root.

FROM apache/hadoop:3.5.0 AS hadoop
USER root
# A node needs only Java and a bare Python, of the same version as Airflow's.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends curl python3.12 \
    && rm -rf /var/lib/apt/lists/*
ENV HADOOP_CONF_DIR=/opt/hadoop/etc/hadoop
COPY cluster/shared-site.xml docker/site.xml $HADOOP_CONF_DIR/
RUN cd $HADOOP_CONF_DIR \
    && for name in core-site hdfs-site yarn-site mapred-site capacity-scheduler; do cp site.xml $name.xml; done
COPY include/sample_data /opt/sample
COPY docker/load-sample.sh /opt/
USER hadoop

FROM apache/airflow:3.3.2-python3.12 AS airflow
USER root
RUN apt-get update \
    && apt-get install --yes --no-install-recommends default-jre-headless \
    && rm -rf /var/lib/apt/lists/*
COPY --from=hadoop /opt/hadoop /opt/hadoop
ENV JAVA_HOME=/usr/lib/jvm/default-java \
    HADOOP_HOME=/opt/hadoop \
    HADOOP_CONF_DIR=/opt/hadoop/etc/hadoop \
    ALSOLIKED_CONFIG=/opt/airflow/alsoliked.toml
USER airflow
COPY --chown=airflow:root . /opt/alsoliked
# uv reads pyproject.toml in its working folder, and so leaves out the bindings that need a compiler.
RUN cd /opt/alsoliked && uv pip install --no-cache "apache-airflow==$AIRFLOW_VERSION" ".[hadoop]"
COPY --chown=airflow:root dags /opt/airflow/dags
COPY --chown=airflow:root docker/alsoliked.toml /opt/airflow/
