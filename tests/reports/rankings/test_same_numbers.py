"""An awkward history gives the same values in every place that shows them."""

import csv
import io
import json
import random
import tarfile
from collections import defaultdict
from statistics import fmean

import gemmi
import pytest
import sqlalchemy as sa

from cameo_ops.mail.letter import MailKind
from cameo_ops.participants.profile import OptIn, Profile, Registration
from cameo_ops.scoring import score
from cameo_ops.steps.accounts.servers import add_server, update_profile
from cameo_ops.steps.calls import opening
from cameo_ops.steps.calls.closing import close_call
from cameo_ops.steps.evaluation.result_mails import mail_results
from cameo_ops.steps.replies.checking import checks
from cameo_ops.steps.rounds.corrections.withdrawal import withdraw_target
from cameo_ops.steps.rounds.references import prepare_references
from cameo_ops.store import tables
from tests.cli.test_service_commands import invoke
from tests.support.peers import dead_url, part
from tests.support.rounds import ROUND, answer, atoms_only, close_and_score, open_round, rows
from tests.support.site import client_for, words
from tests.support.wwpdb import demo_file

ENTRIES = dict(enumerate(("1lfm", "4zhl", "2pwz", "2f91"), 1))
MONOMER, WITHDRAWN = 1, 4
SCORES = ("oligo_lddt", "chain_lddt", "qs_global")


class History:
    """Plays the calls, and notes by hand which model counts: `counting[is_blind][server][target]`, None for a miss."""

    def __init__(self, services, folder):
        self.services, self.folder, self.chance = services, folder, random.Random(15)
        self.counting = {is_blind: defaultdict(dict) for is_blind in (True, False)}

    def model(self, target):
        """The reference without some of its residues, so that no two models score alike."""
        step, start = self.chance.randrange(6, 16), self.chance.randrange(3)
        whole = gemmi.read_structure(str(demo_file(ENTRIES[target]))).make_pdb_string().encode()
        return atoms_only(whole, lambda line: int(line[22:26]) % step != start)

    def reply(self, server, target, call=1, counts=True):
        model = self.model(target)
        answer(self.services, server, model, target=target, call=call)
        if counts:
            self.counting[call == 1][server][target] = model

    def submit(self, server, targets, *options):
        (folder := self.folder / f"{server}-{self.chance.random()}").mkdir()
        for target in targets:
            self.counting[False][server][target] = self.model(target)
            (folder / f"{ROUND}_{target:08d}.pdb").write_bytes(self.counting[False][server][target])
        invoke("submit", server, str(folder))
        return folder

    def asked(self, is_blind, *servers):
        for server in servers:
            self.counting[is_blind][server] = dict.fromkeys(ENTRIES)

    def deliver(self):
        with self.services.engine.begin() as db:
            db.execute(sa.update(tables.request).filter_by(state="pending").values(state="sent", next_attempt_at=None))

    def values(self, is_blind):
        """By score, server and target, from the scorer alone."""
        found = {name: defaultdict(dict) for name in SCORES}
        for server, models in self.counting[is_blind].items():
            for target, model in models.items():
                if model:
                    (path := self.folder / "model.pdb").write_bytes(model)
                    scores = score(path, demo_file(ENTRIES[target]), scores=SCORES).scores
                for name in SCORES:
                    if target != WITHDRAWN and (name, target) != ("qs_global", MONOMER):
                        found[name][server][f"{ROUND}_{target:08d}"] = scores[name] if model else None
        return found


def profile(version):
    return Profile(url=dead_url(), takes=tuple(OptIn), method_version=version)


def play(services, folder):
    history, ids = History(services, folder), {}
    for name in ("steady", "tardy", "revised", "latecomer"):
        registration = Registration(name=name, owner=f"{name}@example.test", is_public=True, profile=profile("1"))
        ids[name] = add_server(services, registration)
    open_round(services, ENTRIES.values(), ["steady", "tardy", "revised"])
    prepare_references(services, ROUND)  # first, or their old release dates would bar them from a blind call
    with services.engine.begin() as db:
        db.execute(sa.update(tables.call).values(is_blind=True))
        db.execute(sa.update(tables.round_).values(is_published=True))
    history.asked(True, "steady", "tardy", "revised")
    history.deliver()
    for server, targets in {"steady": (1, 2, 3, 4, 2), "tardy": (1, 3, 4), "revised": (1, 2, 4)}.items():
        for target in targets:  # steady replaces its model of target 2
            history.reply(server, target)
    close_call(services, ROUND)
    history.reply("tardy", 2, counts=False)  # late
    checks.check_call(services, rows(services, tables.call)[0])

    # Not blind: two versions, the later with fewer targets, of which one is then handed in again.
    update_profile(services, ids["revised"], profile("2"))
    history.submit("revised", (1, 2, 3, 4))
    update_profile(services, ids["revised"], profile("3"))
    history.asked(False, "revised", "latecomer")
    history.submit("revised", (1, 2))
    last_folder = history.submit("revised", (2,))
    number = opening.open_call(services, ROUND, ["latecomer"], mails=True)
    history.deliver()
    for target in (2, 3, 4):
        history.reply("latecomer", target, number)
    close_and_score(services, number=number)
    withdraw_target(services, f"{ROUND}_{WITHDRAWN:08d}", "The map does not support the model")
    return history, last_folder


def means(values):
    """Without misses, and with them."""
    return fmean(value for value in values if value is not None), fmean(value or 0 for value in values)


def as_printed(expected, server):
    pairs = (means(expected[name][server].values()) for name in SCORES)
    return " ".join(f"{zero:.3f}" + f" (answered {mean:.3f})" * (mean != zero) for mean, zero in pairs)


def lines(*arguments):
    return list(map(json.loads, invoke(*arguments, "--json").stdout.splitlines()))


def text(*arguments):
    return " ".join(invoke(*arguments).stdout.split())


def by_target(records, name):
    """Of first models that count. Whoever averages by hand leaves a monomer out of a score between chains."""
    found = defaultdict(dict)
    for server, target, scores in records:
        if name != "qs_global" or int(target[-8:]) != MONOMER:
            found[server][target] = scores.get(name)
    return found


@pytest.mark.slow
def test_every_place_shows_the_same_values(services, mailbox, tmp_path):
    history, last_folder = play(services, tmp_path)
    mail_results(services, ROUND, MailKind.SUMMARY)
    results, printed = lines("results", ROUND, "--missing"), text("results", ROUND)
    with client_for(services) as site:
        with tarfile.open(fileobj=io.BytesIO(site.get(f"/downloads/{ROUND}.tar").content)) as tar:
            archived = list(
                csv.DictReader(io.StringIO(tar.extractfile(f"{ROUND}/scores.csv").read().decode("utf-8-sig")))
            )
        served = [
            model | {"target": target}
            for target in (f"{ROUND}_{number:08d}" for number in ENTRIES)
            for model in site.get(f"/api/v1/targets/{target}").json()["models"]
        ]
        for is_blind in (True, False):
            expected, kind = history.values(is_blind), "blind" if is_blind else "non-blind"
            order = sorted(
                expected["oligo_lddt"], key=lambda server: -means(expected["oligo_lddt"][server].values())[1]
            )

            from_archive = [
                (row["server"], row["target"], {} if row["reason"] else {name: float(row[name]) for name in SCORES})
                for row in archived
                if (row["counts"], row["blind"]) == ("true", str(is_blind).lower())
            ]
            from_results, from_api = (
                [
                    (row["server"], row["target"], row["scores"])
                    for row in found
                    if row["counts"] and row["blind"] == is_blind
                ]
                for found in (results, served)
            )
            for name in SCORES:
                with services.engine.connect() as db:
                    terms = {"score": name, "blind": is_blind}
                    query = "SELECT server, target, value FROM results.score WHERE score = :score AND is_blind = :blind"
                    from_sql = [
                        (server, target, {name: value}) for server, target, value in db.execute(sa.text(query), terms)
                    ]
                    ranked = db.execute(sa.text("SELECT * FROM results.ranking(:score, blind => :blind)"), terms).all()
                for records in (from_results, from_api, from_archive, from_sql):
                    assert by_target(records, name) == {
                        server: pytest.approx(own, abs=1e-6) for server, own in expected[name].items()
                    }
                assert {row.server: (row.mean, row.misses_as_zero) for row in ranked} == {
                    server: pytest.approx(means(own.values()), abs=1e-6) for server, own in expected[name].items()
                }
                assert name != "oligo_lddt" or [row.server for row in ranked] == order

            query = f"round={ROUND}&results={kind}"
            compared = lines("compare", "--round", ROUND, *["--non-blind"] * (not is_blind))
            for ranking in (compared, site.get(f"/api/v1/rankings?{query}").json()):
                assert [(line["server"], line["place"]) for line in ranking] == list(
                    zip(order, (1, 2, 3), strict=False)
                )
                for line, name in ((line, name) for line in ranking for name in SCORES):
                    found = line["scores"][name]["mean"], line["scores"][name]["misses_as_zero"]["mean"]
                    assert found == pytest.approx(means(expected[name][line["server"]].values()), abs=1e-6)

            page = words(site.get(f"/rankings?{query}"))
            for place, server in enumerate(order, 1):
                own = expected["oligo_lddt"][server]
                answered = sum(value is not None for value in own.values())
                assert f"{server} {place} 3 {answered} {as_printed(expected, server)}" in printed
                assert all(f"{means(expected[name][server].values())[1]:.3f}" in page for name in SCORES)
                if server == "revised" and not is_blind:
                    assert as_printed(expected, server) in text("submit", server, str(last_folder))
                    continue  # a submission is not mailed
                summary = " ".join(part(mailbox.find(f"{server}@example.test", "Summary")).split())
                for other, name in ((other, name) for other in order if other != server for name in SCORES[:2]):
                    yours, theirs = (means(expected[name][of].values())[1] for of in (server, other))
                    assert f"{other} 3 {yours:.3f} {theirs:.3f}" in summary
    assert "revised (version 2)" in printed.partition("Replaced by a later call")[2]
