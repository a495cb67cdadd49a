"""The admin pages for integrations and their work, and for assets and results, which show their catalogs."""

import importlib
import pkgutil

# Importing a module registers its pages.
for module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{module.name}")
