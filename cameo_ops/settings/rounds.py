"""The week, its targets, references and scores."""

from datetime import date, datetime, timedelta
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from cameo_ops.domain.ligands import Relevance
from cameo_ops.domain.weeks import Moments, week_start
from cameo_ops.settings.base import Positive, Section


class Week(Section):
    """The moments of a live week, in hours after Saturday 00:00 UTC."""

    opens_hours: float = Field(default=3, ge=0)
    """When the run starts to look for the pre-release."""
    harvest_hours: Positive = 30
    """When first models are harvested for quality estimation."""
    closes_hours: Positive = 93
    """The deadline for models. Leave time before release_hours to check the last ones and to publish the seal."""
    release_hours: Positive = 96
    """The PDB's release. A seal that is written after it says that it is late."""
    shortest_call_hours: Positive = 24
    """With less time left than this, a week gets no blind call, and is replayed after the release."""
    release_wait_hours: Positive = 48
    """How long after the deadline to wait for the release before scoring what there is."""
    poll_seconds: Positive = 300
    """How often the sensors ask wwPDB."""

    def moments(self, week: date) -> Moments:
        hours = (self.opens_hours, self.harvest_hours, self.closes_hours)
        return Moments(*(week_start(week) + timedelta(hours=offset) for offset in hours))

    def release_at(self, week: date) -> datetime:
        return week_start(week) + timedelta(hours=self.release_hours)

    def past_at(self, week: date) -> datetime:
        """The moment from which the week can be replayed: its deadline has passed, and its structures are out."""
        return max(self.moments(week).closes_at, self.release_at(week))

    def last_chance(self, week: date) -> datetime:
        """The last moment at which the week's blind call may open."""
        return self.moments(week).closes_at - timedelta(hours=self.shortest_call_hours)


class Selection(Section):
    """Which entries of a week become targets."""

    policy: Literal["complexes", "single-chain"] = "complexes"
    """complexes (Robin et al. 2021) or single-chain (Haas et al. 2018)."""
    max_targets: int = Field(default=0, ge=0)
    """The most targets in a week, under that policy. 0: no cap for complexes, and 20 for single-chain."""
    drugbank_file: str = ""
    """A table with the columns DrugBank ID and HET ID, such as DrugBank's structure links. Empty: no drug flags."""

    def cap_of(self, policy: str) -> int:
        """Return the weekly cap for a policy: `max_targets` for the one that is set, and 0, its own, for another."""
        return self.max_targets if policy == self.policy else 0


class Engines(Section):
    """The programs that decide the selection. The defaults need nothing outside Python."""

    clustering: Literal["built-in", "cd-hit"] = "built-in"
    """What clusters a week's sequences: built-in or cd-hit."""
    close_templates: Literal["built-in", "blast"] = "built-in"
    """What finds close templates: built-in or blast."""
    remote_templates: Literal["pyhmmer", "hhblits"] = "pyhmmer"
    """What finds remote templates: pyhmmer or hhblits."""
    hhblits_sequences: str = ""
    """The database that HHblits builds profiles from, such as UniRef30, as given to its -d. Empty: none."""
    hhblits_structures: str = ""
    """HHblits' database of PDB chains, such as PDB70, as given to its -d."""

    @model_validator(mode="after")
    def _has_database(self) -> Self:
        if self.remote_templates == "hhblits" and not self.hhblits_structures:
            raise ValueError("hhblits needs hhblits_structures")
        return self


class References(Section):
    """Which released structures of a week are good enough to score against."""

    methods: tuple[Annotated[str, AfterValidator(lambda name: name.strip().upper())], ...] = (
        *("X-RAY DIFFRACTION", "NEUTRON DIFFRACTION", "ELECTRON MICROSCOPY", "ELECTRON CRYSTALLOGRAPHY"),
        *("SOLUTION NMR", "SOLID-STATE NMR"),
    )
    """The experimental methods, as the PDB spells them, of which an entry needs one. Empty: any."""
    max_resolution_angstrom: Positive = 4.5
    """The worst resolution of a reference. An entry that states none, such as one by NMR, passes."""
    give_up_weeks: Positive = 12
    """A target that is still unreleased this long after its Saturday ends as never released."""


class Scoring(Section):
    """Work on other people's files, done in a child process."""

    time_limit_seconds: Positive = 600
    """The time for checking or scoring one model, or for preparing one reference."""
    batch_size: int = Field(default=2500, ge=1)
    """The most work in one Airflow task, in models of 2,500 atoms."""
    relevant_ligands: tuple[str, ...] = ()
    """Component ids that count in the means of ligand scores although they are listed as additives."""
    irrelevant_ligands: tuple[str, ...] = ()
    """Further component ids that those means leave out. Both lists apply when results are read."""

    @property
    def relevance(self) -> Relevance:
        return Relevance(self.relevant_ligands, self.irrelevant_ligands)


class Wwpdb(Section):
    """Where the PDB is."""

    prerelease_url: str = "https://www.wwpdb.org/files"
    """The folder of Saturday's four files."""
    archive_url: str = "https://files.wwpdb.org"
    """The archive: an address, or the folder of a local mirror. Either has pub below it."""
    rcsb_url: str = "https://data.rcsb.org/graphql"
    """RCSB's Data API, which describes the entries of the template library. Not asked where there is a mirror."""
    cath_url: str = "https://download.cathdb.info/cath/releases/daily-release/newest/cath-b-newest-all.gz"
    """CATH-B's list of domains: an address or a file. Empty: targets get no CATH domains."""
    timeout_seconds: Positive = 60
    """How long a download may stall."""
