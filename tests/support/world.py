"""Made-up weeks, kept as plain Python beside the tables, so that a test can work any ranking out by itself."""

import random
from dataclasses import dataclass, field
from datetime import date, timedelta

import sqlalchemy as sa

from cameo_ops.domain.weeks import week_start
from cameo_ops.participants.profile import Profile, Registration
from cameo_ops.steps.accounts.servers import add_server
from cameo_ops.steps.evaluation.aggregation import aggregate
from cameo_ops.steps.evaluation.scoring import current_versions
from cameo_ops.store import tables
from tests.support.peers import dead_url
from tests.support.stored_weeks import add

LAST = date(2026, 5, 16)
WEEKS, TARGETS = 6, 14
SKILLS = {"alpha": 0.0, "beta": -0.002, "gamma": -0.22, "hidden": 0.03}
WITH_LIGANDS = ("alpha", "gamma")
CUTOFF = LAST - timedelta(weeks=2)  # gamma's


@dataclass
class Target:
    day: date
    number: int
    family: int
    state: str
    category: str
    has_reference: bool

    @property
    def name(self):
        return f"{self.day}_{self.number:08d}"


@dataclass
class Request:
    """One that was delivered. A model is its scores, or the reason that the scorer gave none."""

    target: Target
    server: str
    blind: bool
    hours: float
    models: dict = field(default_factory=dict)


def store_world(services):
    """Six blind weeks. A second call, not blind, asks gamma again, and alpha about the targets that it skipped."""
    chance, requests = random.Random(7), []
    ids = {name: add_server(services, _registration(name)) for name in SKILLS}
    proteins = ["".join(chance.choices("ACDEFGHIKLMNPQRSTVWY", k=250)) for _ in range(45)]
    ease = [chance.uniform(0.35, 0.92) for _ in proteins]
    with services.engine.begin() as db:
        file = services.files.put(db, b"stands for every file")
        add(db, tables.scorer, versions=current_versions())
        for day in (LAST - timedelta(weeks=ago) for ago in range(WEEKS)):
            _store_round(db, day, file)
            for number in range(1, TARGETS + 1):
                state = chance.choice(["monomer", "homo-oligomer", "heteromer"])
                category = chance.choice(["protein", "ligand"])
                target = Target(day, number, chance.randrange(len(proteins)), state, category, number != TARGETS)
                sequence, at = proteins[target.family], chance.randrange(150)
                _store_target(db, target, f"{sequence[:at]}W{sequence[at + 1 :]}" if day != LAST else sequence, file)
                skipped = {name for name in SKILLS if chance.random() < 0.15}
                asked = (
                    [(name, True) for name in SKILLS] + [("gamma", False)] + [("alpha", False)] * ("alpha" in skipped)
                )
                for name, blind in asked:
                    request = Request(target, name, blind, chance.uniform(1, 50))
                    if not (is_skipped := blind and name in skipped):
                        requests.append(request)
                        request.models = _models(chance, request, ease[target.family] + SKILLS[name])
                    _store_request(db, request, ids[name], is_skipped, file)
    aggregate(services)
    return requests


def _registration(name):
    takes = ("protein", "heteromer", *["ligand"] * (name in WITH_LIGANDS))
    profile = Profile(url=dead_url(), takes=takes, training_cutoff=CUTOFF if name == "gamma" else None)
    return Registration(name=name, owner=f"{name}@example.test", is_public=name != "hidden", profile=profile)


def _models(chance, request, centre):
    target = request.target
    if chance.random() < 0.15 or target.number == 1:  # nobody answers the first
        return {}

    def model():
        if (luck := chance.random()) < 0.08:
            return "crashed" if luck < 0.04 else "no_matching_chain"
        lddt = round(min(1, centre + chance.gauss(0, 0.04)), 4)
        found = {"oligo_lddt": round(lddt * 0.9, 4), "chain_lddt": lddt, "qs_global": round(chance.random(), 4)}
        if target.state != "monomer":
            found["dockq_wave_full"] = round(chance.random(), 4)
            found["interfaces"] = chance.choices(["high", "medium", "acceptable", "incorrect", None], k=3)
        if target.category == "ligand":
            placed = request.server in WITH_LIGANDS and chance.random() < 0.9
            found["ligand"] = (chance.uniform(0, 4), chance.random() < 0.7) if placed else None
            found["lddt_bs"] = round(chance.random(), 4)
        return found

    return {rank: model() for rank in (1, 2, 3) if chance.random() < 0.9}


def _store_round(db, day, file):
    moment = week_start(day)
    add(db, tables.round_, name=str(day), week=day, kind="live", policy="all", source_files={}, created_at=moment)
    moments = dict.fromkeys(("opens_at", "harvest_at", "closes_at", "closed_at"), moment)
    for number in (1, 2):
        add(
            db,
            tables.call,
            round=str(day),
            number=number,
            is_blind=number == 1,
            mails_participants=False,
            seal=file,
            **moments,
        )


def _store_target(db, target, sequence, file):
    key, entry = {"round": str(target.day)}, f"pdb_00005e{target.number:02d}"
    polymers = [
        {"sequence": letters, "type": "protein"} for letters in ("MKV" * 12, sequence)[target.state != "heteromer" :]
    ]
    add(db, tables.entry, **key, name=entry, pdb_id=entry, position=target.number, polymers=polymers, ligands=[])
    found = (
        {"reference": file, "fewest_chains": 1 + (target.state != "monomer")}
        if target.has_reference
        else {"reason": "not_released"}
    )
    add(
        db,
        tables.target,
        **key,
        number=target.number,
        entry=entry,
        polymers=list(range(len(polymers))),
        categories=[target.category],
        **found,
    )
    if target.has_reference:
        add(db, tables.reference, **key, target=target.number, file=file, stored_at=sa.func.now())


def _store_request(db, request, server, is_skipped, file):
    target, sent_at = request.target, week_start(request.target.day)
    asked = {"round": str(target.day), "call": 2 - request.blind, "server": server, "target": target.number}
    state = {"state": "skipped", "reason": "too_long"} if is_skipped else {"state": "sent"}
    request_id = add(db, tables.request, **asked, **state, server_version=1, token=str(asked))
    if not request.models:
        return
    add(db, tables.attempt, request=request_id, started_at=sent_at, seconds=1)
    received_at = sent_at + timedelta(hours=request.hours)
    message = add(db, tables.message, file=file, channel="smtp", received_at=received_at, request=request_id)
    add(db, tables.message_check, message=message)
    for rank, found in request.models.items():
        model = add(db, tables.model, message=message, part=rank, request=request_id, rank=rank, file_name="")
        if target.has_reference:
            _store_scores(db, {"model": model, "reference": file, "scorer": 1, "scored_at": received_at}, found)


def _store_scores(db, key, found):
    if isinstance(found, str):
        add(db, tables.evaluation, **key, is_current=True, unscored={}, reason=found)
        return
    scores = {name: value for name, value in found.items() if name in tables.evaluation.c}
    own = {"evaluation": add(db, tables.evaluation, **key, is_current=True, unscored={}, **scores)}
    for number, grade in enumerate(found.get("interfaces", ())):
        facts = {"reference_chains": ["A", "B"], "model_chains": [], "contacts": 9, "unscored": {}}
        add(
            db,
            tables.interface,
            **own,
            number=number,
            kind="protein-peptide" if number else "protein-protein",
            capri_class=grade,
            **facts,
        )
    if "ligand" in found:
        rmsd, is_valid = found["ligand"] or (None, None)
        facts = {"reference": "A.1.", "kind": "organic", "assemblies": [], "binding_site": [], "failed_checks": []}
        pose = {"bisyrmsd": rmsd, "pose_valid": None if rmsd is None else float(is_valid)}
        unscored = dict.fromkeys(pose, "no_ligand") if rmsd is None else {}
        add(
            db,
            tables.ligand,
            **own,
            number=1,
            component="ATP",
            lddt_bs=found["lddt_bs"],
            unscored=unscored,
            **pose,
            **facts,
        )
        add(
            db, tables.ligand, **own, number=2, component="GOL", lddt_bs=0, bisyrmsd=9, unscored={}, **facts
        )  # an additive
