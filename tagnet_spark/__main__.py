import sys

from tagnet_spark.cli.main import main

sys.exit(main())
