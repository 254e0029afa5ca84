"""Deleting rows together with all that refers to them."""

import sqlalchemy as sa

from cameo_ops.store.pruning import files_named_in
from cameo_ops.store.tables import metadata


def delete_rows(db: sa.Connection, table: sa.Table, condition: sa.ColumnElement[bool]) -> set[str]:
    """Delete the rows, and return the hashes of the files that they and their dependants named.

    It follows the foreign keys, so a table that is added later needs no mention here.
    """
    # The lock keeps new dependants out. The keys are read once, since the condition may rest on rows that go.
    keys = db.execute(sa.select(*table.primary_key).where(condition).with_for_update(of=table)).all()
    if not keys:
        return set()
    columns = zip(table.primary_key, zip(*keys, strict=True), strict=True)
    listed = sa.select(*(sa.func.unnest(sa.cast(list(values), sa.ARRAY(key.type))) for key, values in columns))
    is_deleted = sa.tuple_(*table.primary_key).in_(listed)
    hashes = files_named_in(db, table, is_deleted)
    for dependant in metadata.tables.values():
        for link in dependant.foreign_key_constraints:
            if link.referred_table is table:
                referred = sa.select(*(part.column for part in link.elements)).where(is_deleted).correlate(None)
                hashes |= delete_rows(db, dependant, sa.tuple_(*(part.parent for part in link.elements)).in_(referred))
    db.execute(sa.delete(table).where(is_deleted))
    return hashes
