"""A round's closed calls as files: its download, and its part of an exported set. Nothing of it is stored twice."""

import csv
import hashlib
import io
import json
import re
import tarfile
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from cameo_ops.domain.entries import OligomericState
from cameo_ops.domain.ids import target_name
from cameo_ops.domain.ligands import Relevance
from cameo_ops.domain.reasons import FileReason
from cameo_ops.domain.scores import INTERFACE_SCORES, LIGAND_MEANS, LIGAND_SCORES, MODEL_SCORES
from cameo_ops.reports.display.tables import csv_bytes
from cameo_ops.reports.rounds import corrections
from cameo_ops.reports.rounds.results import Prediction
from cameo_ops.reports.rounds.targets import interfaces_of, is_embargoed, round_targets, visible_results
from cameo_ops.reports.visibility import Visitor
from cameo_ops.settings import Settings
from cameo_ops.store import queries
from cameo_ops.store.embargo import IS_DISCLOSED, Embargo
from cameo_ops.store.files import DamagedFileError, FileStore
from cameo_ops.store.pruning import lacks_a_copy
from cameo_ops.store.queries import Row
from cameo_ops.store.tables import call, evaluation, model, request, round_

FORMAT = 1
PAIRS, CHECKSUMS = "pairs.tsv", "SHA256SUMS"

_PAIR_COLUMNS = ("model", "reference", "model_ligands", "reference_ligands", "compounds")
_KEYS = ("target", "server", "call", "model")
_SCORES = [score.name for score in (*MODEL_SCORES, *LIGAND_MEANS)]
_MMCIF = re.compile(rb"^\s*data_", re.MULTILINE | re.IGNORECASE)

Member = tuple[str, bytes]
Pair = tuple[Sequence[str], ...]  # for each column its paths, or its compounds


def closed_rounds(visitor: Visitor) -> sa.Select[*tuple[Any, ...]]:
    return visitor.rounds().where(sa.exists().where(call.c.round == round_.c.name, IS_DISCLOSED))


def suffix_of(structure: bytes) -> str:
    return "cif" if _MMCIF.search(structure, 0, 10_000) else "pdb"


class Archive:
    """It reads the database once, at the start, and then one file at a time."""

    def __init__(self, db: sa.Connection, settings: Settings, stored: Row, visitor: Visitor) -> None:
        self._settings, self._round = settings, stored
        self._targets = {target_name(row.round, row.number): row for row in round_targets(db, stored.name)}
        embargo = Embargo.of(db, stored.name)
        results = visible_results(db, stored.name, visitor, settings.scoring.relevance)
        self._results = [one for one in results if not is_embargoed(embargo, one)]  # not even the visitor's own
        self._interfaces = interfaces_of(db, [one.evaluation_id for one in self._results if one.evaluation_id])
        self._compounds = queries.announced_compounds(db, stored.name)
        copies = sa.select(model.c.id, model.c.anonymous_file, model.c.anonymous_ligands, evaluation.c.reference)
        copies = copies.add_columns(lacks_a_copy(model).label("is_pruned"))
        copies = copies.join(request, request.c.id == model.c.request).where(request.c.round == stored.name)
        copies = copies.outerjoin(evaluation, (evaluation.c.model == model.c.id) & evaluation.c.is_current)
        self._copies = {row.id: row for row in db.execute(copies)}
        self._seals = [
            {"call": row.number, "blind": row.is_blind, "sha256": row.seal, "late": row.is_sealed_late}
            for row in queries.calls_of(db, stored.name)
            if row.number in embargo.disclosed_calls
        ]
        self._corrections = [
            found.record() for found in corrections.visible_corrections(db, visitor, round_name=stored.name)
        ]
        self.pairs: list[Pair] = []  # complete once all members have been read
        self.damaged: list[str] = []  # likewise: the hash and name of each file that had to be left out

    def members(self, files: FileStore) -> Iterator[Member]:
        sums = []
        for name, data in self._members(files):
            sums.append(checksum(name, data))
            yield name, data
        yield CHECKSUMS, "".join(sums).encode()

    def _members(self, files: FileStore) -> Iterator[Member]:
        def packed(*wanted: tuple[str, str, str]) -> list[Member]:
            """A structure's files, each given by stem, hash and any suffix. If one is damaged, all are left out."""
            members = []
            for stem, sha256, suffix in wanted:
                try:
                    data, gzipped = files.get_both(sha256)
                    members.append((f"{stem}.{suffix or suffix_of(data)}.gz", gzipped))
                except DamagedFileError:
                    self.damaged.append(f"{sha256}  {self._round.name}/{stem}")
            return members if len(members) == len(wanted) else []

        self.damaged = []
        yield "TERMS.txt", f"{self._settings.site.terms}\n".encode()
        yield "manifest.json", json.dumps(self._manifest(), indent=1).encode()
        yield "targets.csv", _table(self._target_record(name, row) for name, row in self._targets.items())
        yield "corrections.csv", csv_bytes(corrections.KEYS, self._corrections)
        references: dict[str, list[str]] = {}
        for name, row in self._targets.items():
            yield f"{name}/sequences.fasta", _fasta(name, row)
            sdfs = [(f"{name}/reference-ligand-{n}", one, "sdf") for n, one in enumerate(row.ligand_files or (), 1)]
            own = packed((f"{name}/reference", row.reference, ""), *sdfs) if row.reference else []
            references[name] = [path for path, _ in own]
            yield from own
        paths, self.pairs = {}, []
        for one in self._results:
            if (copy := self._copies.get(one.model_id)) and copy.is_pruned:
                paths[one.model_id] = FileReason.PRUNED.value
            elif copy and copy.anonymous_file:
                stem, row = (
                    f"{one.target}/server{one.server_id}/call{one.call}-model{one.model}",
                    self._targets[one.target],
                )
                sdfs = [(f"{stem}-ligands", copy.anonymous_ligands, "sdf")] if copy.anonymous_ligands else []
                if not (own := packed((stem, copy.anonymous_file, ""), *sdfs)):
                    paths[one.model_id] = DamagedFileError.reason.value
                    continue
                yield from own
                paths[one.model_id], *ligands = (path for path, _ in own)
                theirs = references[one.target]
                if theirs and one.scores and copy.reference == row.reference and not row.is_withdrawn:
                    self.pairs.append(([own[0][0]], theirs[:1], ligands, theirs[1:], self._compounds[row.number]))
        yield "scores.csv", _table(_score_record(one, paths.get(one.model_id)) for one in self._results)
        yield "ligands.csv", _table(record for one in self._results for record in _ligand_records(one))
        yield "interfaces.csv", _table(record for one in self._results for record in self._interface_records(one))
        yield PAIRS, pairs_table(self.pairs, header=True)
        if self.damaged:
            yield "DAMAGED.txt", "".join(f"{line}\n" for line in self.damaged).encode()

    def _manifest(self) -> dict[str, Any]:
        stored = self._round
        return {
            "format": FORMAT,
            "round": stored.name,
            "kind": stored.kind,
            "policy": stored.policy,
            "template_cutoff": stored.template_cutoff and stored.template_cutoff.isoformat(),
            "seals": self._seals,
            "corrections": self._corrections,
            "score_versions": {name: version for one in self._results for name, version in one.versions.items()},
            "rescore": ["cameo", "score", "--pairs", PAIRS, *scoring_options(self._settings.scoring.relevance)],
        }

    def _target_record(self, name: str, row: Row) -> dict[str, Any]:
        state = OligomericState.of(len(row.polymers), row.fewest_chains)
        facts = {"target": name, "entry": row.entry, "categories": " ".join(row.categories), "state": state}
        stated = {
            key: getattr(row, key) for key in ("cluster", "release_date", "method", "resolution_angstrom", "reason")
        }
        stated |= {"withdrawn": row.is_withdrawn, "withdrawal_reason": row.withdrawal_reason}
        return facts | {"ligands": " ".join(ligand["component_id"] for ligand in row.ligands)} | stated

    def _interface_records(self, one: Prediction) -> Iterator[dict[str, Any]]:
        for row in self._interfaces.get(one.evaluation_id or 0, ()):
            facts = {"chains": "/".join(row.reference_chains), "kind": row.kind, "capri_class": row.capri_class}
            yield _key(one) | facts | {s.name: row.unscored.get(s.name, getattr(row, s.name)) for s in INTERFACE_SCORES}


def _key(one: Prediction) -> dict[str, Any]:
    return {key: getattr(one, key) for key in _KEYS}


def _score_record(one: Prediction, path: str | None) -> dict[str, Any]:
    """A score's cell holds its value and a file's its path, or the reason that there is none."""
    facts = ("server_id", "method_version", "blind", "stoichiometry_given", "was_asked", "reason")
    values = {name: one.scores.get(name, one.unscored.get(name)) for name in _SCORES}
    return _key(one) | {key: getattr(one, key) for key in facts} | {"file": path} | values | {"counts": one.counts}


def _ligand_records(one: Prediction) -> Iterator[dict[str, Any]]:
    for ligand in one.ligands:
        facts = {key: getattr(ligand, key) for key in ("reference", "component", "kind", "relevant")}
        yield (
            _key(one) | facts | {s.name: ligand.scores.get(s.name, ligand.unscored.get(s.name)) for s in LIGAND_SCORES}
        )


def _fasta(name: str, row: Row) -> bytes:
    polymers = enumerate(queries.target_polymers(row), 1)
    return "".join(f">{name}_{n} {one.type or ''}\n{one.bracketed or one.sequence}\n" for n, one in polymers).encode()


def _table(records: Iterable[dict[str, Any]]) -> bytes:
    rest = iter(records)
    first = next(rest, None)
    return (
        csv_bytes(list(first), (record for part in ([first], rest) for record in part))
        if first
        else csv_bytes(_KEYS, [])
    )


def pairs_table(pairs: Iterable[Pair], folder: str = "", header: bool = False) -> bytes:
    stream = io.StringIO()
    writer = csv.writer(stream, delimiter="\t", lineterminator="\n")
    writer.writerows([_PAIR_COLUMNS] * header)
    for *paths, compounds in pairs:
        writer.writerow([*("|".join(folder + path for path in cell) for cell in paths), "|".join(compounds)])
    return stream.getvalue().encode()


def scoring_options(relevance: Relevance) -> list[str]:
    return [word for name, ids in vars(relevance).items() if ids for word in (f"--{name}", ",".join(ids))]


def checksum(name: str, data: bytes) -> str:
    """A line for `sha256sum --check`."""
    return f"{hashlib.sha256(data).hexdigest()}  {name}\n"


def as_tar(folder: str, members: Iterable[Member], mtime: int) -> Iterator[bytes]:
    """The same members give the same bytes."""
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w|") as tar:
        for name, data in members:
            info = tarfile.TarInfo(f"{folder}/{name}")
            info.size, info.mtime = len(data), mtime
            tar.addfile(info, io.BytesIO(data))
            if stream.tell() > 2**18:
                yield stream.getvalue()
                stream.seek(0)
                stream.truncate()
    yield stream.getvalue()
