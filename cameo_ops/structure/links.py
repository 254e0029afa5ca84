"""How the residues of a chain are linked."""

LONGEST_BOND = 2.0  # Å, between two atoms of a chain
# These two go by whether a chain is a nucleic acid.
LINK_ATOMS = {False: ("C", "N"), True: ("O3'", "P")}  # of one residue and of the next
LONGEST_STEP = {False: 4.5, True: 8.0}  # Å, from one CA, or in a nucleic acid one C3', to the next
