"""The stored inventories of references."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from typing import Any

import sqlalchemy as sa
from pydantic import TypeAdapter

from cameo_ops.domain.inventory import Inventory
from cameo_ops.store.embargo import IS_EMBARGOED
from cameo_ops.store.tables import inventory, target

TARGET_INVENTORY = sa.and_(
    inventory.c.round == target.c.round, inventory.c.target == target.c.number, inventory.c.file == target.c.reference
)


@dataclass(frozen=True)
class TargetInventory:
    """A target, with what its present reference holds or the reason why that is unknown."""

    round: str
    number: int
    entry: str
    reference: str | None
    contents: Inventory | None
    reason: str | None
    detail: str


def inventories_of(db: sa.Connection, round_names: Collection[str]) -> list[TargetInventory]:
    """Return the targets of these rounds that are neither withdrawn nor under embargo, in order."""
    query = (
        sa.select(*target.c["round", "number", "entry", "reference"], inventory.c.contents)
        .add_columns(*(sa.func.coalesce(inventory.c[name], target.c[name]) for name in ("reason", "detail")))
        .outerjoin_from(target, inventory, TARGET_INVENTORY)
        .where(target.c.round.in_(round_names), ~target.c.is_withdrawn, ~IS_EMBARGOED)
        .order_by(target.c.round, target.c.number)
    )
    return [
        TargetInventory(round_name, number, entry, file, contents and _adapter().validate_python(contents), *cause)
        for round_name, number, entry, file, contents, *cause in db.execute(query)
    ]


def packed(contents: Inventory) -> Any:
    """Return an inventory as its column holds it."""
    return _adapter().dump_python(contents, mode="json")


@cache
def _adapter() -> TypeAdapter[Inventory]:
    return TypeAdapter(Inventory)
