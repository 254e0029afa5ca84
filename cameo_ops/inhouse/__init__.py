"""A lab's own structures, which come with no pre-release: what they are, and what servers are to be asked about them.

`sources` finds the structures that the command line names, `layouts` joins the files of one complex, `structure_source`
reads their bytes, and `table` reads what the user says about them. `reading` puts these together, with sequences from
`chains` and compounds from `ligands` and `bond_orders`. `twins` looks for a structure among the released ones.
`case_table` reads the cases that a user lists, and `case_matching` finds them in the references.
"""
