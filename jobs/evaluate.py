"""spark-submit jobs/evaluate.py, with the flags of `tagnet evaluate`."""

import sys

from tagnet_spark.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["evaluate", *sys.argv[1:]]))
