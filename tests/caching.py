"""Finding the package's functions whose compiled code is kept on disk."""

import sys

from numba.extending import is_jitted

from bigkpca.jit.cache import DiskCache


def cached_functions():
    modules = [module for name, module in list(sys.modules.items()) if name.startswith("bigkpca.")]
    values = (value for module in modules for value in vars(module).values())
    return {value for value in values if is_jitted(value) and isinstance(value._cache, DiskCache)}
