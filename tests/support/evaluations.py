"""References and folders for `cameo evaluate`, with models whose success is known by construction."""

from tests.support.estimates import edit_atoms
from tests.support.output_trees import put
from tests.support.rounds import atoms_only, cameo, enzyme_and_inhibitor, json_lines, structure


def docked(shift=0.0):
    """An enzyme with its peptide moved by so many Å. From 30 on they are apart, and DockQ is near 0."""
    enzyme, peptide = enzyme_and_inhibitor()
    moved = edit_atoms(peptide, lambda line: f"{line[:30]}{float(line[30:38]) + shift:8.3f}{line[38:]}")
    return enzyme + b"TER\n" + moved + b"END\n"


def posed(shift=0.0):
    """An enzyme with its ligand moved by so many Å, which is then its RMSD."""
    return b"".join(
        b"%s%8.3f%s" % (line[:30], float(line[30:38]) + shift, line[38:]) if line[17:20] == b"CLQ" else line
        for line in structure("1cet").splitlines(True)
    )


def folded(residues=103):
    """A monomer, or its first residues."""
    return atoms_only(structure("1lfm"), lambda line: int(line[22:26]) <= residues)


def references(root, **files):
    for name, data in files.items():
        put(root / "references" / f"{name}.pdb", data)
    return root / "references"


def evaluate(*arguments):
    """The lines of the JSON by method and kind, and all that was said beside them."""
    done = cameo("evaluate", *arguments, "--json")
    return {(line["server"], line["kind"]): line for line in json_lines(done)}, done.stderr


def means(line, score="success"):
    return [line[pick][score]["mean"] for pick in ("first", "oracle", "random")]
