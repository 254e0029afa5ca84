"""`cameo potential`: refit the statistical potential of baseline-potential, and apply it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from cameo_ops.baselines.quality.fitting import fit_potential
from cameo_ops.baselines.quality.potential import Potential, shipped_potential
from cameo_ops.cli.common.options import MirrorOption
from cameo_ops.cli.common.output import naming_os_errors, progress
from cameo_ops.domain.errors import InputError
from cameo_ops.domain.reasons import spell_out
from cameo_ops.participants.quality.confidence import ModelFile
from cameo_ops.participants.quality.judged_models import write_model
from cameo_ops.settings import load_settings
from cameo_ops.structure.files import read_bytes
from cameo_ops.structure.polymers import Polymers
from cameo_ops.wwpdb.archive import Archive, CorruptFileError
from cameo_ops.wwpdb.chain_lists import listed_chain, read_chain_list

command = typer.Typer(no_args_is_help=True, help="Refit or apply the built-in estimator of model quality.")

ParametersOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A file that `fit` wrote. Default: that of baseline-potential.")
]

_REPORT_EVERY = 100


@command.command()
def fit(
    chains: Annotated[Path, typer.Argument(help="A PISCES list, or chains such as 1abcA or 1abc_A, one a line.")],
    output: Annotated[Path, typer.Argument(help="The file for the parameters.")],
    archive: MirrorOption = "",
) -> None:
    """Fit the statistical potential to a list of experimental chains."""
    listed, settings = read_chain_list(chains), load_settings()
    if output.is_dir() or not output.parent.is_dir():
        raise InputError(f"{output}: this must be a file in a folder that exists")
    source = Archive(archive or settings.wwpdb.archive_url, settings.wwpdb.timeout_seconds, settings.home / "cache")

    def read() -> Iterator[tuple[str, Polymers]]:
        for done, (pdb_id, chain) in enumerate(listed):
            if done % _REPORT_EVERY == 0:
                progress(f"Reading chains: {done} of {len(listed)}")
            try:
                yield listed_chain(source, pdb_id, chain)
            except (InputError, CorruptFileError) as error:
                progress(f"Left out: {spell_out(str(error))}")

    potential = fit_potential(read())
    with naming_os_errors(output):
        potential.save(output)
    print(f"Fitted to {len(potential.entries)} of {len(listed)} chains, and wrote {output}")


@command.command()
def apply(
    model: Annotated[Path, typer.Argument(help="A PDB or mmCIF file.")],
    folder: Annotated[Path, typer.Argument(help="The folder for estimates.pdb or estimates.cif.")],
    parameters: ParametersOption = None,
) -> None:
    """Estimate the lDDT of each residue of a model.

    Writes its polymers with the estimates, from 0 to 100, in the B-factor column.
    """
    polymers = ModelFile.read(read_bytes(str(model)), str(model)).polymers
    values = 100 * _chosen(parameters).plddt(polymers)
    if np.isnan(values).all():
        raise InputError(f"{model}: the potential judges amino acids in contact, and this file has none")
    name, data = write_model(polymers, values)
    path = folder / Path(name).with_stem("estimates")
    with naming_os_errors(path):
        folder.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    print(path)


@command.command()
def entries(parameters: ParametersOption = None) -> None:
    """List the chains that the parameters were fitted to."""
    print("\n".join(_chosen(parameters).entries))


def _chosen(parameters: Path | None) -> Potential:
    return Potential.load(parameters) if parameters else shipped_potential()
