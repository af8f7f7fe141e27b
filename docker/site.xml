<?xml version="1.0"?>
<!-- What differs from the test cluster. The image uses this file under each of Hadoop's names. -->
<configuration xmlns:xi="http://www.w3.org/2001/XInclude">
  <xi:include href="shared-site.xml"/>
  <property><name>fs.defaultFS</name><value>hdfs://namenode:8020</value></property>
  <property><name>dfs.namenode.name.dir</name><value>/data/name</value></property>
  <property><name>dfs.datanode.data.dir</name><value>/data/blocks</value></property>
  <property><name>yarn.resourcemanager.hostname</name><value>resourcemanager</value></property>
  <property><name>mapreduce.jobhistory.address</name><value>history:10020</value></property>
  <property><name>mapreduce.jobhistory.webapp.address</name><value>history:19888</value></property>
  <property><name>mapreduce.application.classpath</name><value>/opt/hadoop/share/hadoop/mapreduce/*,/opt/hadoop/share/hadoop/mapreduce/lib/*</value></property>
</configuration>
