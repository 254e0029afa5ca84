"""The baselines of quality estimation as participants."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from cameo_ops.baselines.quality import POTENTIAL
from cameo_ops.baselines.quality.conservation import InformationContent, conservation_errors, open_search
from cameo_ops.baselines.quality.potential import shipped_potential
from cameo_ops.domain.errors import CameoError
from cameo_ops.domain.transports import BASELINE
from cameo_ops.participants.quality.confidence import ModelFile
from cameo_ops.participants.quality.judged_models import write_model
from cameo_ops.steps.replies.receiving.intake import receive_files
from cameo_ops.steps.rounds.library import template_source
from cameo_ops.steps.runners.open_requests import give_up, give_up_damaged, is_open, read_requests
from cameo_ops.steps.services import Services
from cameo_ops.store.estimates import judged_file
from cameo_ops.store.files import DamagedFileError
from cameo_ops.wwpdb.download import DownloadError

log = logging.getLogger(__name__)


def run_estimators(services: Services, round_name: str, request_ids: Sequence[int]) -> None:
    """Estimate the quality of each open request's model. Each sequence is searched once.

    The estimators read only the copies that we wrote, and so need no worker.
    """
    requests = read_requests(services, request_ids)
    with ExitStack() as stack:
        search = cache(lambda: _open_search(services, round_name, stack))
        for asked in requests:
            if not is_open(services, asked.id):
                continue
            try:
                with services.engine.connect() as db:
                    polymers = ModelFile.read(judged_file(db, services.files, asked)[1]).polymers
            except DamagedFileError as error:
                give_up_damaged(services, asked, error)
                continue
            if asked.server_name == POTENTIAL:
                values = 100 * shipped_potential().plddt(polymers)
            else:
                sequences = [polymer.sequence for polymer in asked.polymers]
                try:
                    values = conservation_errors(polymers, sequences, search())
                except DownloadError:
                    raise  # the task is tried again
                except CameoError as error:
                    log.warning("%s cannot run: %s", asked.server_name, error)
                    of_method = [other.id for other in requests if other.server == asked.server]
                    give_up(services, of_method, str(error))
                    continue
            receive_files(services, asked.id, dict([write_model(polymers, values)]), BASELINE)
    log.info("The quality baselines have been through %d requests", len(requests))


def _open_search(services: Services, round_name: str, stack: ExitStack) -> InformationContent:
    settings = services.settings.quality
    if named := settings.conservation_sequences:
        database: Path | list[str] = services.settings.home / Path(named).expanduser()
    else:
        database = template_source(services, round_name).view().proteins
    return stack.enter_context(open_search(settings.conservation_engine, database))
