"""spark-submit jobs/run.py, with the flags of `tagnet run`."""

import sys

from tagnet_spark.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["run", *sys.argv[1:]]))
