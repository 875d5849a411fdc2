"""Write the mathematics once, in SymPy; derive it, run it, check it and typeset it.

The public names are listed in `__init__.pyi`. Each is imported on first use.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
# A star import must not need the extra that this one name does.
__all__.remove("Regressor")
