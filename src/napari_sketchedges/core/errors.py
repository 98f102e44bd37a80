"""What users are told when something is wrong."""


class SketchEdgesError(ValueError):
    """A problem that the user can mend. The message names the rule, what came instead, and the way out."""


class SketchEdgesWarning(UserWarning):
    """Advice about a job that succeeded."""
