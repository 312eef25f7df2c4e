"""spark-submit jobs/audit.py, with the flags of `tagnet audit`."""

import sys

from tagnet_spark.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["audit", *sys.argv[1:]]))
