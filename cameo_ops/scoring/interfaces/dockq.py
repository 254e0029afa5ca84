"""DockQ (Basu and Wallner 2016) for each interface of the reference, and its means."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.scoring.comparison import Comparison, Unscored
from cameo_ops.scoring.interfaces.partners import Partners, partners_of, rows_by_value
from cameo_ops.scoring.interfaces.residue_contacts import partner_contacts
from cameo_ops.scoring.memo import memoised
from cameo_ops.scoring.superposition import FEWEST_POINTS, rmsd_after, superpose
from cameo_ops.structure.arrays import Indices

_INTERFACE_DISTANCE = 10.0  # Å
_IRMSD_SCALE, _LRMSD_SCALE = 1.5, 8.5  # Å
_LEAST_COVERAGE = 0.1  # of the reference's contacts; the RMSDs of a few residues are small wherever these lie
_BACKBONE = ("N", "CA", "C", "O", "P", "OP1", "OP2", "O2'", "O3'", "O4'", "O5'", "C1'", "C2'", "C3'", "C4'", "C5'")
# The least fnat, with the largest LRMSD or the largest iRMSD.
_CAPRI_CLASSES = (("high", 0.5, 1.0, 1.0), ("medium", 0.3, 5.0, 2.0), ("acceptable", 0.1, 10.0, 4.0))


@dataclass(frozen=True)
class Docking:
    """How well one interface is docked. The RMSDs are in Å."""

    fnat: float
    fnonnat: float
    irmsd: float | None  # None where too few atoms are paired
    lrmsd: float | None
    is_covered: bool = True  # whether the model has enough of the interface to be judged

    @property
    def dockq(self) -> float:
        """DockQ, rounded before any averaging, as OpenStructure does."""
        irmsd, lrmsd = self._rmsds
        closeness = 1 / (1 + (irmsd / _IRMSD_SCALE) ** 2) + 1 / (1 + (lrmsd / _LRMSD_SCALE) ** 2)
        return round((self.fnat + closeness) / 3, 3) if self.is_covered else 0.0

    @property
    def capri_class(self) -> str:
        irmsd, lrmsd = self._rmsds
        for name, least_fnat, most_lrmsd, most_irmsd in _CAPRI_CLASSES:
            if self.is_covered and self.fnat >= least_fnat and (lrmsd <= most_lrmsd or irmsd <= most_irmsd):
                return name
        return "incorrect"

    @property
    def scores(self) -> dict[str, float]:
        values = {name: getattr(self, name) for name in ("dockq", "fnat", "fnonnat", "irmsd", "lrmsd")}
        return {name: value for name, value in values.items() if value is not None}

    @property
    def _rmsds(self) -> list[float]:
        """iRMSD and LRMSD. One without a value earns nothing."""
        return [np.inf if rmsd is None else rmsd for rmsd in (self.irmsd, self.lrmsd)]


class DockedInterface(NamedTuple):
    """One interface of the reference, and how the model has docked it."""

    contacts: int  # pairs of residues in the reference
    docking: Docking | None  # None unless both sides are mapped


def dockq_ave(pair: Comparison) -> float:
    """The mean DockQ of the interfaces between mapped chains."""
    return _overall(pair)["dockq_ave"]


def dockq_wave(pair: Comparison) -> float:
    """As `dockq_ave`, weighted by the reference's contacts."""
    return _overall(pair)["dockq_wave"]


def dockq_ave_full(pair: Comparison) -> float:
    """The mean DockQ of all interfaces, with 0 for one that has an unmapped side."""
    return _overall(pair)["dockq_ave_full"]


def dockq_wave_full(pair: Comparison) -> float:
    """As `dockq_ave_full`, weighted by the reference's contacts."""
    return _overall(pair)["dockq_wave_full"]


def _overall(pair: Comparison) -> dict[str, float]:
    partners = partners_of(pair)
    return dockq_means(pair, partners, dockings(pair, partners))


def dockq_means(pair: Comparison, partners: Partners, interfaces: Collection[int]) -> dict[str, float]:
    """The four means of DockQ, over these interfaces."""
    rows = [row for key, row in dockings(pair, partners).items() if key in interfaces]
    if not rows:
        raise Unscored(ScoreReason.NO_INTERFACE)
    scored = [(contacts, docking.dockq) for contacts, docking in rows if docking]
    plain, weighted = sum(value for _, value in scored), sum(contacts * value for contacts, value in scored)
    return {
        "dockq_ave": plain / max(len(scored), 1),
        "dockq_wave": weighted / max(sum(contacts for contacts, _ in scored), 1),
        "dockq_ave_full": plain / len(rows),
        "dockq_wave_full": weighted / sum(contacts for contacts, _ in rows),
    }


@memoised
def dockings(pair: Comparison, partners: Partners) -> dict[int, DockedInterface]:
    """Measure each interface of the reference. They are keyed as by `Partners.interface`."""
    pair.require_all_atoms()
    reference = pair.reference
    eligible = pair.reference_groups.group_of[reference.residue_chain] >= 0
    native = partner_contacts(pair, partners, eligible, is_model=False)
    if not native.first.size:
        return {}
    modelled = partner_contacts(pair, partners, np.ones(pair.model.n_residues, bool), is_model=True)
    is_kept = native.counterparts(modelled, pair.residue_partner) >= 0
    is_present = pair.has_residue[native.first] & pair.has_residue[native.second]
    nearby = partner_contacts(pair, partners, eligible, is_model=False, cutoff=_INTERFACE_DISTANCE)
    modelled_rows, nearby_rows = rows_by_value(modelled.interface), rows_by_value(nearby.interface)
    backbone = np.flatnonzero(reference.atoms_named(_BACKBONE) & (pair.atom_partner >= 0))
    backbone_rows = rows_by_value(partners.of_reference[reference.atom_chain[backbone]])
    backbone_of = {side: backbone[rows] for side, rows in backbone_rows.items()}
    lengths = np.bincount(partners.of_reference, np.diff(reference.chain_start))

    interfaces: dict[int, DockedInterface] = {}
    for interface, rows in rows_by_value(native.interface).items():
        sides = sorted(partners.sides(interface), key=lambda side: (-lengths[side], reference.chain_names[side]))
        if not all(side in partners.of_model for side in sides):
            interfaces[interface] = DockedInterface(len(rows), None)
            continue
        receptor, ligand = (backbone_of.get(side, backbone[:0]) for side in sides)
        is_near = np.zeros(reference.n_residues, bool)
        is_near[nearby.first[nearby_rows[interface]]] = is_near[nearby.second[nearby_rows[interface]]] = True
        both = np.append(receptor, ligand)
        site = both[is_near[reference.atom_residue[both]]]
        kept, made = int(is_kept[rows].sum()), len(modelled_rows.get(interface, ()))
        rmsds = _rmsd(pair, site, site), _rmsd(pair, receptor, ligand)
        is_covered = bool(is_present[rows].mean() >= _LEAST_COVERAGE)
        docking = Docking(kept / len(rows), (made - kept) / max(made, 1), *rmsds, is_covered)
        interfaces[interface] = DockedInterface(len(rows), docking)
    return interfaces


def _rmsd(pair: Comparison, fitted: Indices, measured: Indices) -> float | None:
    """The RMSD of the `measured` reference atoms from their partners, after superposing on the `fitted` ones."""
    if len(fitted) < FEWEST_POINTS or not measured.size:
        return None
    model, reference = pair.model.xyz, pair.reference.xyz
    transform = superpose(model[pair.atom_partner[fitted]], reference[fitted])
    return rmsd_after(model[pair.atom_partner[measured]], reference[measured], transform)
