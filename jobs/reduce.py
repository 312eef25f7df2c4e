"""spark-submit jobs/reduce.py, with the flags of `tagnet reduce`."""

import sys

from tagnet_spark.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["reduce", *sys.argv[1:]]))
