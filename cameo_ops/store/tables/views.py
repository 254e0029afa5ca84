"""Views that the code reads. Each is defined and explained in `sql/versions`, so that SQL users get the same rule."""

import sqlalchemy as sa


def _requests(view: str) -> sa.TableClause:
    return sa.table(
        view,
        sa.column("round", sa.Text),
        *(sa.column(name, sa.BigInteger) for name in ("id", "judged_model")),
        *(sa.column(name, sa.Integer) for name in ("call", "server", "server_version", "target")),
        *(sa.column(name, sa.Boolean) for name in ("is_blind", "stoichiometry_given", "is_excused")),
    )


counted_request = _requests("counted_request")
disclosed_request = _requests("disclosed_request")  # also those that a later call has replaced

disclosed_call = sa.table("disclosed_call", sa.column("round", sa.Text), sa.column("number", sa.Integer))
