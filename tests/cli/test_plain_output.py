"""What people read: reasons in words, a help page by user, and a demo that ends on one screen."""

import re
import sys
from pathlib import Path

import pytest

import cameo_ops
from cameo_ops import bundled
from cameo_ops.cli.demo import print_ending
from cameo_ops.cli.main import COMMANDS, build_app, main
from cameo_ops.domain.reasons import Reason, in_words, spell_out
from cameo_ops.local.demo.home import ROUND as DEMO
from cameo_ops.local.ports import free_port
from cameo_ops.steps.calls.dispatch import send_due_requests
from cameo_ops.steps.evaluation.aggregation import aggregate
from cameo_ops.steps.replies.receiving.mails import receive_mail
from tests.support import rounds
from tests.support.peers import reply
from tests.support.rounds import CYTOCHROME, ROUND, TRYPSIN, WITH_PEPTIDE, answer, backbone, structure
from tests.support.wwpdb import CANONICAL, prerelease_files

CODES = {reason.value for kind in Reason.__subclasses__() for reason in kind}


def codes_in(text):
    return {word for word in re.findall(r"\w+_\w+", text) if word in CODES}


@pytest.fixture
def cameo(monkeypatch, capsys, home):
    """Runs a command in this process, and returns all that it printed."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["cameo", *map(str, arguments)])
        with pytest.raises(SystemExit):
            main()
        return "".join(capsys.readouterr())

    return run


@pytest.mark.slow
def test_plain_output_has_words_where_json_has_codes(cameo, services, home, tmp_path):
    rounds.configure(home, intake={"port": free_port()})
    rounds.open_round(services, [CYTOCHROME, WITH_PEPTIDE], ["right", "wrong", "dead"])
    send_due_requests(services)
    answer(services, "right", structure(CYTOCHROME))
    answer(services, "wrong", structure(TRYPSIN))
    receive_mail(services, bytes(reply()), "imap")
    rounds.close_and_score(services)
    (files := tmp_path / "files").mkdir()
    (model := files / f"{CYTOCHROME}.pdb").write_bytes(structure(TRYPSIN))
    (empty := files / "empty.pdb").touch()
    (prerelease := tmp_path / "prerelease").mkdir()
    (prerelease / CANONICAL).write_bytes(
        prerelease_files({"9zz1": bundled.bundled_file(TRYPSIN)})[CANONICAL] + b"9ZZ4\tx\tMKV\n"
    )

    for command, *json_options in [
        (["results", ROUND, "--ligands"], "--missing"),
        (["submit", "mine", files, "--round", ROUND],),
        (["inbox", "list"],),
        (["round", "create", "mine", files, "--dry-run"],),
        (["round", "create", "mine", empty],),
        (["targets", prerelease, "--week", "2020-01-11", "--archive", bundled.TEMPLATES],),
        (["check", empty],),
        (["check", model, "--sequence", "W" * 40],),
        (["score", model, model],),
        (["score", empty, model],),
    ]:
        assert codes_in(cameo(*command, *json_options, "--json")), f"{command} meets no reason"
        assert not codes_in(cameo(*command)), command
    for command, words in [
        (["status"], "kind not taken"),
        (["server", "log", "dead"], "server unreachable"),
        (["server", "test", "dead", "--round", ROUND], "server unreachable"),
        (["server", "test", "dead", "--round", ROUND, "--target", WITH_PEPTIDE], "kind not taken"),
        (["round", "inputs", ROUND, "--server", "dead", "--out", tmp_path / "inputs"], "kind not taken"),
        (["compare", "--round", ROUND], "right"),
        (["inbox", "recheck"], "Replies checked again"),
        (["rescore"], "up to date"),
    ]:
        printed = cameo(*command)
        assert (words in printed, codes_in(printed)) == (True, set()), printed


def test_every_reason_has_words_and_only_quoted_codes_are_spelled_out():
    assert [code for code in CODES if "_" in in_words(code)] == []
    assert (
        spell_out("no_model (a log), in no_model.txt (empty_file)") == "no model (a log), in no_model.txt (empty file)"
    )


def test_help_lists_the_commands_by_user_with_one_sentence_each(cameo):
    page = cameo("--help")
    sections = re.findall(r"For (?:method developers|participants|operators)", page)
    assert sections == ["For method developers", "For participants", "For operators"]
    assert re.findall(r"(?m)^\W ([a-z]+)  ", page) == list(COMMANDS)
    for command in build_app().registered_commands:
        assert re.fullmatch(r"[^.]{10,66}\.", command.callback.__doc__.partition("\n")[0]), command.name


def test_no_message_names_an_extra_to_install_from_pypi():
    sources = Path(cameo_ops.__file__).parent.rglob("*.py")
    assert [path.name for path in sources if "cameo-ops[" in path.read_text()] == []


@pytest.mark.slow
def test_the_demo_ends_on_one_screen(services, monkeypatch, capsys):
    monkeypatch.setattr(rounds, "ROUND", DEMO)
    rounds.open_round(services, [CYTOCHROME], ["exact", "partial", "c", "d", "e"])
    answer(services, "exact", structure(CYTOCHROME))
    answer(services, "partial", backbone(structure(CYTOCHROME)))
    rounds.close_and_score(services, DEMO)
    aggregate(services, DEMO)
    print_ending(services, "http://127.0.0.1:8080", stays_up=False)
    text, _, links = capsys.readouterr().out.partition("  Site ")
    assert len((text + links).splitlines()) <= 24
    assert max(map(len, text.splitlines())) <= 80
    assert re.search(r"1 +exact +1\.000", text)
    assert "exact leads partial by 0." in " ".join(text.split())
