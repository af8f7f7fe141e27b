"""What the Hadoop and Spark engines share, on the submitting side and in tasks."""
