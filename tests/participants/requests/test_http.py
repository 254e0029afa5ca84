import time
from contextlib import suppress

import pytest

from cameo_ops.domain.entries import Ligand, Polymer, PolymerType
from cameo_ops.participants.profile import OptIn, Profile
from cameo_ops.participants.query import make_query
from cameo_ops.participants.requests.http import request_fields, send
from tests.support.peers import WebServer, dead_url, hang

COMPLEX = [
    Polymer("MKM", PolymerType.PROTEIN, "MK(MSE)"),
    Polymer("GG", PolymerType.PEPTIDE),
    Polymer("ACG", PolymerType.DNA, "(DA)(5CM)(DG)"),
    Polymer("ACU", PolymerType.RNA),
]
# The second has a semicolon in its InChI, and no SMILES, as in older pre-releases.
ETHANOL = Ligand("EOH", "InChI=1S/C2H6O/c1-2-3/h3H,2H2,1H3", "CCO")
SALT = Ligand("A1ZZZ", "InChI=1S/ClH.Na/h1H;/q;+1/p-1")


def ask(url, seconds=20, sequences=("MKV", "GGA"), model=None, **options):
    profile = Profile(url=url, **options)
    query = make_query("a title & more", [Polymer(sequence) for sequence in sequences], [], profile.takes)
    return send(profile, request_fields(profile, query, "cameo+1@localhost"), seconds, model, allows_private=True)


def fields(polymers=COMPLEX, ligands=(), takes=("protein", "ligand"), **options):
    profile = Profile(url="http://127.0.0.1/", takes=takes, **options)
    found = request_fields(profile, make_query("T", polymers, ligands, takes), "to@localhost")
    assert (found.pop("title"), found.pop("email")) == (["T"], ["to@localhost"])
    return found


@pytest.mark.parametrize(
    ("method", "verb", "encoding"),
    [
        ("get", "GET", "text/plain"),
        ("post", "POST", "application/x-www-form-urlencoded"),
        ("multipart", "POST", "multipart/form-data"),
    ],
)
def test_the_fields_have_the_owners_names(method, verb, encoding):
    seen = []
    with WebServer(lambda handler, _: seen.append((handler.command, handler.headers.get_content_type())) or 200) as web:
        names = {"title_parameter": "TARGET", "email_parameter": "REPLY-E-MAIL"}
        outcome = ask(web.url, method=method, extra_parameters={"sender": "Zürich & co"}, **names)
    assert (outcome.http_status, outcome.reason, seen) == (200, None, [(verb, encoding)])
    assert web.requests == [
        {
            "TARGET": ["a title & more"],
            "sequence": ["MKV", "GGA"],
            "REPLY-E-MAIL": ["cameo+1@localhost"],
            "sender": ["Zürich & co"],
        }
    ]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, {"sequence": ["MKM", "GG", "ACG", "ACU"]}),
        ({"takes": tuple(OptIn)}, {"sequence": ["MK(MSE)", "GG", "A(5CM)G", "ACU"]}),
        ({"sequence_separator": ":"}, {"sequence": ["MKM:GG:ACG:ACU"]}),
        ({"dna_parameter": "d", "rna_parameter": "r"}, {"sequence": ["MKM", "GG"], "d": ["ACG"], "r": ["ACU"]}),
        ({"sequence_parameter": "s{n}"}, {"s1": ["MKM"], "s2": ["GG"], "s3": ["ACG"], "s4": ["ACU"]}),
        (
            {"sequence_parameter": "aa[{n0}]", "dna_parameter": "na[{n0}]", "rna_parameter": "na[{n0}]"},
            {"aa[0]": ["MKM"], "aa[1]": ["GG"], "na[0]": ["ACG"], "na[1]": ["ACU"]},
        ),
        (
            {"sequence_format": "fasta", "sequence_separator": "\n", "peptide_parameter": "p"},
            {"sequence": [">T_1\nMKM\n>T_3\nACG\n>T_4\nACU"], "p": [">T_2\nGG"]},
        ),
    ],
)
def test_sequences_take_the_owners_shape(options, expected):
    assert fields(**options) == expected


def test_a_residue_with_three_parents_is_one_bracket():
    chromophore = [Polymer("FTYGV", PolymerType.PROTEIN, "F(CRO)V")]
    assert fields(chromophore) == {"sequence": ["FTYGV"]}
    assert fields(chromophore, takes=("protein", "noncanonical")) == {"sequence": ["F(CRO)V"]}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"takes": ("protein",)}, {}),
        ({}, {"ligand": [ETHANOL.inchi, SALT.inchi]}),
        ({"ligand_format": "smiles"}, {"ligand": ["CCO", "[Cl-].[Na+]"]}),
        ({"ligand_format": "component", "ligand_separator": ";"}, {"ligand": ["EOH;A1ZZZ;CO"]}),
        ({"ligand_parameter": "l_{n}"}, {"l_1": [ETHANOL.inchi], "l_2": [SALT.inchi]}),
    ],
)
def test_ligands_take_the_owners_shape(options, expected):
    """Cobalt has only its id here, which as a SMILES would be methanol."""
    assert fields([], [ETHANOL, SALT, Ligand("CO")], **options) == expected


def test_a_model_to_judge_is_uploaded():
    with WebServer() as server:
        ask(server.url, method="get", model=("model.pdb", b"ATOM\n"), model_parameter="structure")
    assert server.requests[0]["structure"] == [("model.pdb", b"ATOM\n")]
    assert server.requests[0]["sequence"] == ["MKV", "GGA"]


def test_a_query_in_the_url_is_kept():
    with WebServer() as server:
        ask(f"{server.url}?mode=fast", method="get")
    assert server.requests[0]["mode"] == ["fast"]


@pytest.mark.parametrize(
    ("status", "location", "reason"),
    [
        (202, "", None),
        (303, "/job/1", None),
        (302, "/job/1", None),
        (302, "/submit/", "server_error"),
        (301, "/new", "server_error"),
        (404, "", "server_error"),
        (503, "", "server_error"),
    ],
)
def test_what_counts_as_accepted(status, location, reason):
    def behaviour(handler, fields):
        handler.send_response(status)
        handler.send_header("Location", location)
        handler.end_headers()

    with WebServer(behaviour) as server:
        outcome = ask(server.url)
    assert (outcome.http_status, outcome.reason, len(server.requests)) == (status, reason, 1)


def drip(handler, fields):
    handler.wfile.write(b"HTTP/1.1 200 OK\r\n")
    while not handler.server.peer.closing.wait(0.05):
        handler.wfile.write(b"X-Still: here\r\n")


@pytest.mark.slow
@pytest.mark.parametrize("behaviour", [hang, drip])
def test_a_slow_server_runs_into_the_limit(behaviour):
    with WebServer(behaviour) as server:
        assert ask(server.url, seconds=0.5).reason == "server_timed_out"


def test_a_script_that_answers_first_and_queues_later_is_heard_out():
    def script(handler, fields):
        handler.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n<html><head><title>Lab</title></head><h1>Checking</h1>\n")
        time.sleep(0.2)
        handler.wfile.write(b"<p>Job 7 &amp; 8 queued</p>")

    with WebServer(script) as server:
        outcome = ask(server.url)
    assert (outcome.reason, outcome.detail) == (None, "HTTP 200 OK: Checking Job 7 & 8 queued")


@pytest.mark.slow
@pytest.mark.parametrize(("chunk", "seconds"), [(b".", 2), (b"<" * 500_000, 60)], ids=["drips", "floods"])
def test_the_status_decides_though_the_body_never_ends(chunk, seconds):
    def endless(handler, fields):
        with suppress(OSError):
            handler.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
            while not handler.server.peer.closing.wait(0.02):
                handler.wfile.write(chunk)

    with WebServer(endless) as server:
        outcome = ask(server.url, seconds=seconds)
    assert (outcome.reason, len(outcome.detail) < 250) == (None, True)


def test_a_refusal_comes_with_the_servers_words():
    with WebServer(lambda handler, _: handler.send_error(400, explain="sender is missing")) as server:
        assert "sender is missing" in ask(server.url).detail


def test_a_dead_or_rude_server_is_unreachable():
    assert ask(dead_url()).reason == "server_unreachable"
    with WebServer(lambda handler, fields: None) as closes_without_a_word:
        assert ask(closes_without_a_word.url).reason == "server_unreachable"


def test_a_target_too_long_for_a_url_says_what_to_do():
    outcome = ask(dead_url(), sequences=["A" * 70_000], method="get")
    assert outcome.reason == "too_long"
    assert "POST" in outcome.detail
