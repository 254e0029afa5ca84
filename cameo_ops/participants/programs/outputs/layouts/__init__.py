"""A reader for each program's output. To add one, write its `Layout` and list it here."""

from cameo_ops.participants.programs.outputs.layouts.alphafold import AlphaFold3
from cameo_ops.participants.programs.outputs.layouts.alphafold_server import AlphaFoldServer
from cameo_ops.participants.programs.outputs.layouts.boltz import Boltz
from cameo_ops.participants.programs.outputs.layouts.chai import Chai
from cameo_ops.participants.programs.outputs.layouts.colabfold import ColabFold
from cameo_ops.participants.programs.outputs.layouts.layout import Origin
from cameo_ops.participants.programs.outputs.layouts.openfold import OpenFold3
from cameo_ops.participants.programs.outputs.layouts.protenix import Protenix
from cameo_ops.participants.programs.outputs.locations import Folder

# The first that knows a file has it: a job of Boltz's may be named like one of the server's.
_LAYOUTS = (OpenFold3(), AlphaFold3(), Boltz(), AlphaFoldServer(), Chai(), ColabFold(), Protenix())


def recognise(stem: str, folder: Folder) -> Origin | None:
    """Which program wrote a model, and where the rest is. Only names are looked at."""
    return next((origin for layout in _LAYOUTS if (origin := layout.recognise(stem, folder))), None)
