"""Everything the workbench raises on purpose."""


class WorkbenchError(Exception):
    """Base of every error the workbench raises."""


class InputError(WorkbenchError, ValueError):
    """An argument or option is not acceptable."""


class ModelError(InputError):
    """A formula or a model description is not acceptable."""


class DataError(InputError):
    """Samples are missing, not numbers, or of the wrong shape."""


class ClaimError(InputError):
    """A lemma or an expansion is not well formed."""


class StateError(InputError):
    """A saved file is damaged, foreign or from a newer release."""


class DivergenceError(WorkbenchError, ArithmeticError):
    """An iteration or a recursion left the range of finite numbers."""


class TypesetError(WorkbenchError, RuntimeError):
    """A document could not be compiled."""
