"""A model's atoms, kept so that a training loop can score one set of coordinates after another."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.scoring.evaluation import score
from cameo_ops.scoring.reference import Reference, prepare_reference
from cameo_ops.scoring.result import Result
from cameo_ops.structure.files import refusal
from cameo_ops.structure.records.objects import ObjectInput, StructureInput, StructureObject, open_object
from cameo_ops.structure.records.table import Records


@dataclass(frozen=True, eq=False, repr=False)
class PreparedModel:
    """What `prepare_model` returns. Its attributes are private.

    It holds nothing that was concluded from coordinates: they also say where a chain breaks and what is bonded to it.
    """

    opened: StructureObject
    records: Records  # in the order of the object's atoms
    reference: Reference

    def __repr__(self) -> str:
        return f"<PreparedModel of {len(self.records.xyz):,} atoms>"

    def score(self, coordinates: ArrayLike, **options: Any) -> Result:
        """Score new coordinates, with the result that `score` gives for the model's object if it has them.

        coordinates : (n, 3), in Å, with a row for each of the object's atoms in its order, hydrogens and water too.
        options : the keywords of `score`.
        """
        return score(self.opened.with_coordinates(self.records, self._checked(coordinates)), self.reference, **options)

    def _checked(self, coordinates: ArrayLike) -> np.ndarray:
        try:
            xyz = np.asarray(coordinates)
        except (TypeError, ValueError, RuntimeError) as error:  # the last is PyTorch's, for a tensor with a gradient
            cause = f"the new coordinates are not an array that NumPy can read: {error}"
            raise refusal(self.opened.name, ScoreReason.BAD_COORDINATES, cause) from error
        if xyz.shape != (shape := self.records.xyz.shape):
            cause = f"its atoms, with any hydrogens and water, take coordinates of shape {shape}, not {xyz.shape}"
            raise refusal(self.opened.name, ScoreReason.BAD_COORDINATES, cause)
        if not np.can_cast(xyz.dtype, np.float64, "same_kind"):
            raise refusal(self.opened.name, ScoreReason.BAD_COORDINATES, f"{xyz.dtype} is no type for coordinates")
        return xyz


def prepare_model(model: ObjectInput, reference: "Reference | StructureInput") -> PreparedModel:
    """Read a model's atoms once, to score any number of coordinates for them against one reference.

    model : a `gemmi.Structure` or a Biotite `AtomArray`, which is copied. Of several models in it, the first is taken.
        Its coordinates are not looked at, so they may be zeros or noise.
    reference : a `Reference`, or what `prepare_reference` takes.

    Raises InputError, whose `reason` names the cause.
    """
    opened = open_object(model, "model")
    records = opened.read(0)
    reference = reference if isinstance(reference, Reference) else prepare_reference(reference)
    return PreparedModel(opened.with_coordinates(records, records.xyz), records, reference)
