import sys

from vmperf.cli import main

sys.exit(main())
