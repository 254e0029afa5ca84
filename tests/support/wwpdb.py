"""A stand-in for wwPDB, RCSB and CATH on loopback, and the pre-release that would have announced some entries.

Paths and formats are spelled out here again, so that a slip in the product's copy shows.
"""

import gzip
import json
import re
import threading
from collections import defaultdict
from collections.abc import Mapping
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import gemmi

from cameo_ops import bundled
from cameo_ops.steps.services import now
from cameo_ops.wwpdb.entries import read_entry, read_structure

DEMO = bundled.FOLDER
CANONICAL = "new_release_structure_sequence_canonical.tsv"
BRACKETED = "new_release_structure_sequence.tsv"
LIGANDS = "new_release_structure_nonpolymer.tsv"
PH = "new_release_crystallization_pH.tsv"
HOLDINGS = "/pub/pdb/holdings/released_structures_last_modified_dates.json.gz"
REMOVED = "/pub/pdb/holdings/all_removed_entries.json.gz"
GRAPHQL = "/graphql"
CATH = "/cath-b-newest-all.gz"


def entry_file(pdb_id):
    """Where an entry lies below the root of the archive."""
    return f"pub/pdb/data/structures/divided/mmCIF/{pdb_id[-3:-1].lower()}/{pdb_id.lower()}.cif.gz"


def new_entry_file(pdb_id):
    name = pdb_id if pdb_id.startswith("pdb_") else f"pdb_0000{pdb_id}"
    return f"pub/wwpdb/pdb/data/entries/{name[-3:-1]}/{name}/structures/{name}.cif.gz"


def demo_file(name):
    return bundled.bundled_file(name)


def as_archive_entry(path, pdb_id, released_on=None):
    """A file as the archive would hold it: mmCIF, with entities, this id and a release date."""
    data = Path(path).read_bytes()
    deposit = read_entry(data, pdb_id)
    if ".cif" in Path(path).suffixes:
        document = gemmi.cif.read(str(path))
    else:
        structure = read_structure(data, pdb_id)
        for i in reversed(range(len(structure.entities))):
            if not structure.entities[i].subchains:
                del structure.entities[i]
        structure.assign_label_seq_id(force=True)
        document = structure.make_mmcif_document()
        polymers = document.sole_block().get_mmcif_category("_entity_poly.")
        polymers["pdbx_seq_one_letter_code_can"] = [polymer.sequence for polymer in deposit.entry.polymers]
        document.sole_block().set_mmcif_category("_entity_poly.", polymers)
    block = document.sole_block()
    block.name = pdb_id.upper()
    block.set_pair("_entry.id", pdb_id.upper())
    day = released_on or deposit.release_date or now().date()
    block.find_mmcif_category("_database_PDB_rev.").erase()
    block.set_mmcif_category("_pdbx_audit_revision_history.", {"ordinal": ["1"], "revision_date": [str(day)]})
    return document.as_string().encode()


def prerelease_files(paths, ids=None):
    """The four files for these entries. `paths` may map ids to paths; by default an id is the file's name."""
    tables = {
        CANONICAL: [],
        BRACKETED: [("PDB_ID", "Sequence_Count", "Sequence")],
        LIGANDS: [("PDB_ID", "Component_ID", "InChI", "SMILES string")],
        PH: [("PDB_ID", "_exptl_crystal_grow.pH")],
    }
    for pdb_id, path in _by_id(paths, ids).items():
        entry = read_entry(Path(path).read_bytes(), pdb_id).entry
        for number, polymer in enumerate(entry.polymers, 1):
            tables[CANONICAL].append((pdb_id.upper(), number, polymer.sequence))
            tables[BRACKETED].append((pdb_id.upper(), number, polymer.bracketed or polymer.sequence))
        # An entry's file has no InChI or SMILES, so those cells stay empty.
        tables[LIGANDS] += [(pdb_id.upper(), ligand.component_id, "", "") for ligand in entry.ligands]
        if entry.ph is not None:
            tables[PH].append((pdb_id.upper(), f"{entry.ph:g}"))
    return {name: "".join("\t".join(map(str, row)) + "\n" for row in rows).encode() for name, rows in tables.items()}


def _by_id(paths, ids=None):
    if isinstance(paths, Mapping):
        return dict(paths)
    paths = list(paths)
    return dict(zip(ids or [Path(path).name.split(".")[0] for path in paths], paths, strict=True))


class StandIn:
    """`files` maps a path to its bytes. `failures` maps it to what the next requests get: a status, "cut", other bytes,
    or `(seconds,)` for a 429 with Retry-After.
    """

    def __init__(self):
        self.files = {}
        self.failures = defaultdict(list)
        self.requests = []
        self.described = {}  # what RCSB knows, by upper-case id
        self.asked_about = []  # the ids of each query
        self.before_answer = lambda: None
        self._holdings, self._removed = {}, {}

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.stand_in = self
        self.archive_url = f"http://127.0.0.1:{self._server.server_port}"
        self.prerelease_url = f"{self.archive_url}/files"
        self.rcsb_url = self.archive_url + GRAPHQL
        self.settings = {name: getattr(self, name) for name in ("prerelease_url", "archive_url", "rcsb_url")}
        self.settings["cath_url"] = self.archive_url + CATH
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def announce(self, files):
        kept = {path: data for path, data in self.files.items() if not path.startswith("/files/")}
        self.files = kept | {f"/files/{name}": data for name, data in files.items()}

    def release(self, paths, released_on=None):
        """Add entries, given as for `prerelease_files`.

        Their date is `released_on`. Else it is two days ahead for those that are announced, which is after any call
        that a test closes, even past midnight; else their own; else today.
        """
        added, ahead = {}, now().date() + timedelta(days=2)
        announced = re.findall(r"(?m)^\w+", self.files.get(f"/files/{CANONICAL}", b"").decode(errors="replace"))
        for pdb_id, path in _by_id(paths).items():
            data = as_archive_entry(path, pdb_id, released_on or (ahead if pdb_id.upper() in announced else None))
            added[f"/{entry_file(pdb_id)}"] = data
            self.described[pdb_id.upper()] = _as_rcsb_describes(data)
            self._holdings[pdb_id.upper()] = now().isoformat()
        self._publish(added)

    def make_obsolete(self, pdb_id, day):
        path = f"/{entry_file(pdb_id)}"
        self.files[path.replace("divided", "obsolete")] = self.files.pop(path)
        del self._holdings[pdb_id.upper()], self.described[pdb_id.upper()]
        self._removed[pdb_id.upper()] = {"status_code": "OBS", "obsolete_date": f"{day}T00:00:00+00:00"}
        self._publish({REMOVED: json.dumps(self._removed).encode()})

    def switch_layout(self):
        """As in the beta archive that takes over in July 2027."""
        files = {path: data for path, data in self.files.items() if not path.startswith("/pub/")}
        for pdb_id in map(str.lower, self._holdings):
            files[f"/{new_entry_file(pdb_id)}"] = self.files[f"/{entry_file(pdb_id)}"]
        holdings = {f"pdb_0000{pdb_id.lower()}": modified for pdb_id, modified in self._holdings.items()}
        self.files = files | {HOLDINGS.replace("pub/", "pub/wwpdb/"): gzip.compress(json.dumps(holdings).encode())}

    def _publish(self, added):
        added |= {HOLDINGS: json.dumps(self._holdings).encode()}
        self.files = self.files | {path: gzip.compress(data, compresslevel=1) for path, data in added.items()}

    def answer(self, request):
        """GraphQL: unknown ids are left out, and an unknown field is an error with status 200."""
        ids = request["variables"]["ids"]
        self.asked_about.append(ids)
        fields = set(re.findall(r"\w+", request["query"].partition("entries(entry_ids: $ids)")[2]))
        if len(ids) > 1000 or not fields or fields - _RCSB_FIELDS:
            return {"errors": [{"message": "Validation error"}]}
        return {"data": {"entries": [_only(fields, self.described[i]) for i in ids if i in self.described]}}


_RCSB_FIELDS = {
    *("rcsb_id", "rcsb_accession_info", "initial_release_date", "exptl", "method"),
    *("polymer_entities", "entity_poly", "type", "pdbx_seq_one_letter_code", "pdbx_seq_one_letter_code_can"),
    *("nonpolymer_entities", "pdbx_entity_nonpoly", "comp_id"),
    *("assemblies", "pdbx_struct_assembly", "id", "oligomeric_count"),
}


def _only(fields, value):
    if isinstance(value, dict):
        return {name: _only(fields, inner) for name, inner in value.items() if name in fields}
    return [_only(fields, inner) for inner in value] if isinstance(value, list) else value


def _as_rcsb_describes(data):
    """The Data API mirrors mmCIF's categories."""
    block = gemmi.cif.read_string(data).sole_block()

    def rows(category):
        columns = block.get_mmcif_category(f"_{category}.")
        return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]

    components = [row["comp_id"] for row in rows("pdbx_entity_nonpoly")]
    components = components or [ligand.component_id for ligand in read_entry(data, "entry").entry.ligands]
    assemblies = [row | {"oligomeric_count": int(row["oligomeric_count"])} for row in rows("pdbx_struct_assembly")]
    released = rows("pdbx_audit_revision_history")[0]["revision_date"]
    return {
        "rcsb_id": block.name,
        "rcsb_accession_info": {"initial_release_date": f"{released}T00:00:00Z"},
        "exptl": rows("exptl") or None,
        "polymer_entities": [{"entity_poly": row} for row in rows("entity_poly")],
        "nonpolymer_entities": [{"pdbx_entity_nonpoly": {"comp_id": c}} for c in components if c != "HOH"] or None,
        "assemblies": [{"pdbx_struct_assembly": row} for row in assemblies] or None,
    }


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._send(self.server.stand_in.files.get(self.path))

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        is_query = self.path == GRAPHQL and self.headers["Content-Type"] == "application/json"
        self._send(json.dumps(self.server.stand_in.answer(request)).encode() if is_query else None)

    def _send(self, body):
        stand_in = self.server.stand_in
        stand_in.requests.append(self.path)
        stand_in.before_answer()
        failure = stand_in.failures[self.path].pop(0) if stand_in.failures[self.path] else None
        if isinstance(failure, tuple):
            self.send_response(429)
            self.send_header("Retry-After", str(*failure))
            self.end_headers()
            return
        if isinstance(failure, int) or body is None:
            self.send_error(failure or 404)
            return
        body = failure if isinstance(failure, bytes) else body
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if failure == "cut" else body)

    def log_message(self, *_):
        pass


def write_mirror(folder, entries):
    """A local archive. `entries` maps an id to a file and its release date."""
    for pdb_id, (path, released_on) in entries.items():
        file = folder / entry_file(pdb_id)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(gzip.compress(as_archive_entry(path, pdb_id, released_on), compresslevel=1))
    return folder


def demo_sequences(name):
    return [polymer.sequence for polymer in read_entry(demo_file(name).read_bytes(), name).entry.polymers]
