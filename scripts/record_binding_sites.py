"""Print lDDT-BS from the per-residue lDDT of Debian's OpenStructure, for `tests/scoring/ligands/test_sites.py`.

Run it with the system's Python, which has `python3-ost`: python3 scripts/record_binding_sites.py
"""

import gzip

from ost import geom, io
from ost.mol.alg import CreateDistanceList, LocalDistDiffTest, lDDTSettings

from cameo_ops import bundled

# Model, its chain, reference, its chain, and the ligand.
CASES = [
    ("templates/1ceq", "A", "targets/1cet", "A", "CLQ"),
    ("targets/1i0z", "B", "targets/1i0z", "A", "NAI"),
    ("targets/1i0z", "B", "targets/1i0z", "A", "OXM"),
    ("targets/3gvh", "B", "targets/3gvh", "A", "NAD"),
]


def load(name, chain):
    text = gzip.decompress((bundled.FOLDER / f"{name}.pdb.gz").read_bytes()).decode()
    return io.PDBStrToEntity(text, process=True).Select(f"cname={chain} and ele!=H and aname!=OXT")


for model_name, model_chain, reference_name, chain, component in CASES:
    whole = load(reference_name, chain)
    model, reference = (side.Select("ishetatm=false") for side in (load(model_name, model_chain), whole))
    ligand = whole.Select(f"rname={component}").atoms
    site = {a.residue.number.num for a in reference.atoms if any(geom.Distance(a.pos, b.pos) <= 4 for b in ligand)}
    LocalDistDiffTest(model, [reference], CreateDistanceList(reference, 10.0), lDDTSettings(radius=10.0, label="lddt"))
    local = {residue.number.num: residue.GetFloatProp("lddt", 0.0) for residue in model.residues}
    print(model_name, reference_name, component, len(site), round(sum(local.get(n, 0) for n in site) / len(site), 4))
