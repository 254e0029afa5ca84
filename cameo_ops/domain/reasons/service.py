"""Why a reference or a score is missing from a round."""

from cameo_ops.domain.reasons.base import Reason


class TargetReason(Reason):
    """Why a target has no reference."""

    NOT_RELEASED = "not_released", "The PDB has not released the entry yet."
    DOWNLOAD_FAILED = "download_failed", "The entry is released, but its file could not be fetched."
    NEVER_RELEASED = "never_released", "The PDB did not release the entry within the time that we wait."
    EXCLUDED_METHOD = "excluded_method", "Structures by this experimental method are not used as references."
    LOW_RESOLUTION = "low_resolution", "The structure's resolution is too low for a reference."
    RELEASED_EARLY = "released_early", "The PDB released the entry before the deadline, so its models are not blind."
    EMBARGOED = "embargoed", "An open blind call asks about this target, so its models and reference are held back."


class EvaluationReason(Reason):
    """Why an accepted model has no value for a score, where the scorer has not spoken."""

    NOT_SCORED_YET = "not_scored_yet", "The model has not been scored yet."
    OUTDATED = "outdated", "The stored value is of an older version of the score. `cameo rescore` renews it."


class WorkerReason(Reason):
    """Why our work on a file gave no result. The fault is ours, so the work is tried again and none is a miss."""

    TIME_LIMIT = "time_limit", "Work on the file passed its time limit."
    CRASHED = "crashed", "Work on the file ended in a crash."
    DAMAGED_FILE = "damaged_file", "A file that we stored is missing or damaged."


OUR_FAULTS = frozenset(WorkerReason)


class FileReason(Reason):
    """Why a file that was stored cannot be read."""

    PRUNED = "pruned", "The file was dropped to make room. Its hash and its earlier scores are kept."
