#!/bin/sh
# Puts the sample on HDFS, unless an earlier start did.
set -eu
hdfs dfsadmin -safemode wait
if ! hdfs dfs -test -e /alsoliked/sample; then
  hdfs dfs -mkdir -p /alsoliked
  hdfs dfs -rm -r -f /alsoliked/sample.part
  hdfs dfs -put /opt/sample /alsoliked/sample.part
  hdfs dfs -mv /alsoliked/sample.part /alsoliked/sample
fi
