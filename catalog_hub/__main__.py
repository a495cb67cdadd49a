import sys

from catalog_hub.cli.main import main

sys.exit(main())
