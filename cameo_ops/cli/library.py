"""`cameo library`: builds the template library, or brings it up to date."""

from cameo_ops.cli.common.options import ArchiveOption, JsonOption
from cameo_ops.cli.common.output import print_json
from cameo_ops.cli.common.templates import library_at
from cameo_ops.settings import load_settings


def command(archive: ArchiveOption = "", as_json: JsonOption = False) -> None:
    """Build the template library, or bring it up to date.

    It resumes after an interruption.
    """
    library = library_at(archive, load_settings())
    current = library.before(None)
    latest = max((template.release_date for template in library.templates if template.release_date), default=None)
    entries, proteins, obsolete = len(current), len(current.proteins), len(library.templates) - len(current)
    if as_json:
        counts = {"entries": entries, "proteins": proteins, "obsolete": obsolete}
        print_json([counts | {"latest_release": latest and latest.isoformat()}])
    else:
        print(
            f"{entries:,} entries with {proteins:,} distinct protein sequences, and {obsolete:,} obsolete."
            f" Latest release: {latest or 'none stated'}."
        )
