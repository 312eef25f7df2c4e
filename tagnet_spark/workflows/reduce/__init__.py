"""`tagnet reduce`: ECA on files, with Spark."""
