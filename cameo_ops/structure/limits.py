"""The sizes past which input is refused."""

MAX_FILE_BYTES = 200_000_000  # uncompressed
MAX_MMCIF_VALUES = 25_000_000  # a million atoms have 21 million, so hydrogens fit beside `MAX_ATOMS`
MAX_MMCIF_TAGS = 100_000  # with loops and data blocks; an entry of the PDB has about a thousand
MAX_PDB_LINES = 2_500_000  # of 80 characters, they fill `MAX_FILE_BYTES`
MAX_ATOMS = 500_000  # heavy polymer atoms of a model or an assembly
MAX_CHAINS = 300
MAX_SECTIONS = 500  # the MODELs, data blocks and joined files that one model is spread over
MAX_CHAIN_RESIDUES = 12_000  # an alignment takes a byte for each pair of residues
MAX_RESIDUE_KINDS = 100_000  # residues that differ in their name or those of their atoms; an entry has about a hundred
MAX_LIGANDS = 5_000  # of a model or an assembly, waters aside; any more are left out
MAX_LIGAND_ATOMS = 1_000
MAX_COORDINATE = 9_999.0  # Å; some programs write 9999.999 for an atom that they could not place
