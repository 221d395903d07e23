# These folders go on a trainer's PYTHONPATH. Collecting them would patch the test process itself.
collect_ignore = ["engine", "site"]
