"""The short form of a study's findings."""

from dataclasses import replace

import numpy as np

from cameo_ops.cli.common.findings import print_findings
from cameo_ops.domain.cases import CaseKind
from cameo_ops.reports.cases.findings import findings_of
from tests.support.studies import COLUMNS, HOSTILE, METHODS, random_study


def printed(capsys, study, columns=()):
    print_findings(study, findings_of(study, columns))
    return capsys.readouterr().out


def test_it_has_the_rates_the_pairs_the_groups_and_the_notes(capsys):
    study = random_study(40, 3, [CaseKind.PROTEIN_DNA])
    text, af3 = printed(capsys, study, COLUMNS), study.kinds[0].outcomes[0]
    successes = af3.of_case(af3.values["dockq"] >= 0.23)
    rates = [f"{100 * np.mean([pick(case) for case in successes]):.1f}" for pick in (lambda c: c[0], any, np.mean)]
    _, answered, *shown = next(line for line in text.splitlines() if line.startswith("af3 ")).split()
    assert int(answered) == af3.is_answered.sum() and shown[::2] == rates
    for said in ("mine@step-40000 against mine@step-20000", "moved most", "By similarity", "By family", "docking†"):
        assert said in text
    assert text.endswith(study.notes[0] + "\n")


def test_long_names_and_many_groups_fit_100_columns(capsys):
    methods = [replace(METHODS[0], name=HOSTILE), replace(METHODS[1], name="w" * 120)]
    study = random_study(40, 2, [CaseKind.RNA_MONOMER], methods, [f"{n} {'long ' * 20}" for n in range(15)])
    text = printed(capsys, study, COLUMNS)
    assert max(map(len, text.splitlines())) <= 100 and "the 10 largest of" in text


def test_one_cluster_has_no_interval_and_one_sample_no_oracle(capsys):
    text = printed(capsys, random_study(2, 1, [CaseKind.RNA_MONOMER], METHODS[:2]))
    assert "[" not in text and "oracle" not in text and "There are no intervals" in text
