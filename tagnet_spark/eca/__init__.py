"""Entropic Component Allocation: the estimator and its Spark job."""
