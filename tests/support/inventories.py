"""Inventories written out in a few words."""

from cameo_ops.domain.inventory import (
    AntibodyChain,
    AssemblyInventory,
    ChainType,
    Inventory,
    ReferenceChain,
    ReferenceInterface,
    ReferenceLigand,
)

ANTIBODY_CHAINS = {"heavy": AntibodyChain.HEAVY, "light": AntibodyChain.LIGHT}


def chain(name, entity, sort="protein", author=None):
    """`sort` is a chain type, "heavy" or "light". The label id is the name without a copy's number."""
    label = name.rpartition(".")[2]
    chain_type = ChainType.PROTEIN if sort in ANTIBODY_CHAINS else ChainType(sort)
    return ReferenceChain(name, label, author or label, chain_type, entity, "G" * 40, ANTIBODY_CHAINS.get(sort))


def ligand(name, component, pocket, kind="organic", label=None):
    """`name` is as in `C.1.` or `2.C.1.`, and `pocket` lists chains with spaces between them."""
    label = name.split(".")[-3] if label is None else label
    return ReferenceLigand(name, label, "A", component, kind, None, dict.fromkeys(pocket.split(), (0,)))


def assembly(chains, touching="", antibodies="", ligands=(), id=None, is_fullest=True):
    """Interfaces are written as "A/B A/C:3", where 3 is the number of contacts, or as "H+L/A"."""
    return AssemblyInventory(
        id, is_fullest, tuple(chains), _interfaces(touching), _interfaces(antibodies), tuple(ligands)
    )


def inventory_of(*assemblies):
    return Inventory(assemblies)


def _interfaces(text):
    written = (word.partition(":") for word in text.split())
    return tuple(
        ReferenceInterface(tuple(tuple(side.split("+")) for side in sides.split("/")), int(contacts or 20))
        for sides, _, contacts in written
    )
