import gzip
import html
import re
import zipfile
from email.message import EmailMessage

import gemmi
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from cameo_ops.domain.entries import Polymer
from cameo_ops.domain.errors import InputError
from cameo_ops.participants.replies import unpacking
from cameo_ops.participants.replies.headers import (
    header_of,
    recipient_tokens,
    sender_of,
)
from cameo_ops.participants.replies.models import read_models
from cameo_ops.participants.replies.opening import read_reply, why_no_model
from cameo_ops.participants.requests.tokens import new_token, reply_address, tokens_in
from cameo_ops.scoring import score
from cameo_ops.settings import Intake
from cameo_ops.wwpdb.entries import read_entry
from tests.support.peers import reply
from tests.support.replies import (
    ETHANOL,
    WAYS,
    as_mail,
    atom_lines,
    attached,
    bundled,
    casp,
    checked,
    lg,
    tarred,
    zipped,
)
from tests.support.rounds import CYTOCHROME, TRYPSIN, backbone, structure
from tests.support.wwpdb import as_archive_entry, demo_file

MODEL = structure(CYTOCHROME)
ATOMS, BACKBONE = atom_lines(MODEL), backbone(MODEL)
MMCIF = as_archive_entry(demo_file(CYTOCHROME), "9zz1")
MMCIF = gzip.decompress(MMCIF) if MMCIF.startswith(b"\x1f\x8b") else MMCIF
POLYMERS = read_entry(MODEL, "target").entry.polymers
LG_HEADER = b"PFRMAT LG\nTARGET T0001\nAUTHOR 1234-5678-9000\n"


def check(mail):
    return [(part.rank, part.reason) for part in checked(mail, POLYMERS)]


def reason_of(mail):
    with pytest.raises(InputError) as caught:
        checked(mail)
    return caught.value.reason


@pytest.mark.parametrize("model", [MODEL, MODEL.replace(b"\n", b"\r\n"), MMCIF], ids=["pdb", "crlf", "mmcif"])
@pytest.mark.parametrize("way", WAYS)
def test_a_model_is_told_by_its_content(way, model):
    (part,) = checked(WAYS[way]("result", model), POLYMERS)
    assert (part.rank, part.reason) == (1, None)
    assert part.anonymous == checked(bundled({"m": model}))[0].anonymous


@pytest.mark.slow
def test_every_real_prediction_is_accepted_in_every_way(test_data):
    folder = test_data / "pdb-sample" / "predictions"
    sequences = {}
    for record in (folder / "sequences.fasta").read_text().split(">")[1:]:
        letters = re.sub(r"\((ACE|NH2)\)", "", "".join(record.splitlines()[1:])).replace("(AIB)", "A")
        sequences.setdefault(record.split()[0], []).append(re.sub(r"\(D(.)\)", r"\1", letters))
    assert len(sequences) == 23
    for name, expected in sequences.items():
        path, copies = folder / name, set()
        for way, write in WAYS.items():
            (part,) = checked(write(path.name, path.read_bytes()), [Polymer(text) for text in expected])
            assert (name, way, part.rank, part.reason, part.detail) == (name, way, 1, None, "")
            assert [sequence for _, sequence in part.chains] == expected, (name, way)
            copies.add((part.chains, part.ligands))
        (copy,) = checked(bundled({"model": part.anonymous}))
        assert copies == {(copy.chains, copy.ligands)}, name
        for word in (b"alphafold", b"boltz", b"chai-", b"swiss", b"modbase", b"rosetta", b"protenix", b"author"):
            assert word not in part.anonymous.lower(), name
    for path in (folder / "casp_qa").iterdir():
        assert reason_of(reply((path.name, path.read_bytes()))) == "no_model"


def test_an_attached_model_is_kept_byte_for_byte():
    model = b"\xef\xbb\xbfREMARK \xff\n" + ATOMS + b"--=_part\r"
    for mail in (
        reply(("m.pdb", model)),
        as_mail({"m.pdb": model}),
        bundled({"m.pdb": model}),
        bundled({"m.gz": gzip.compress(model)}),
    ):
        assert [(part.data, part.reason) for part in checked(mail)] == [(model, None)]


def test_spaces_after_a_header_do_not_hide_its_encoding():
    assert check(bytes(reply(("m.pdb", BACKBONE))).replace(b"base64\n", b"base64 \n")) == [(1, None)]


def test_a_model_that_is_repeated_in_the_body_counts_once():
    mail = reply(body=MODEL.decode())
    mail.add_alternative(f"<pre>\n{MODEL.decode()}</pre>", subtype="html")
    assert check(mail) == check(reply(("m.pdb", MODEL), body=MODEL.decode())) == [(1, None)]


def test_a_body_that_is_only_html_is_read():
    mail = EmailMessage()
    mail.set_content(html.escape(ATOMS.decode()).replace(" ", "&nbsp;").replace("\n", "<br>"), subtype="html")
    assert checked(mail)[0].data == ATOMS


@pytest.mark.parametrize(
    ("names", "ranks"),
    [
        (["b.pdb", "a.pdb"], [1, 2]),
        (["model.pdb"] * 3, [1, 2, 3]),
        (["model_3.pdb"], [3]),
        (["Model2.PDB", "model1.pdb"], [2, 1]),
        (["model_2.pdb", "best.pdb"], [2, 1]),
        (["ranked_1.pdb"], [2]),
        (["x_model_1.cif", "x_model_0.cif"], [2, 1]),
        (["x_rank_002_alphafold2_ptm_model_1_seed_000.pdb", "x_rank_001_alphafold2_ptm_model_4_seed_000.pdb"], [2, 1]),
        (["unrelaxed_model_4_pred_0.pdb"], [1]),
        (["unrelaxed_model_1_multimer_v3_pred_3.pdb"], [1]),
        (["x_seed_7.cif"], [1]),
        (["T1104TS035_4", "T1104_server_TS2.pdb"], [4, 2]),
        (["2026-05-16_00000002_full_3.pdb"], [1]),
        (["2026-05-16_00000002_full_3_2.pdb"], [2]),
        (["model_4hhb.pdb", "1ab2.pdb"], [1, 2]),
        (["relaxed_rank_002.pdb", "unrelaxed_rank_002.pdb", "unrelaxed_rank_001.pdb"], [2, 2, 1]),
        (["a/model_2.pdb", "b/model_2.pdb"], [1, 2]),
    ],
)
def test_ranks_go_by_name_or_else_by_order(names, ranks):
    models = [b"MODEL        1\nREMARK %d\n%bENDMDL\n" % (n, ATOMS[:810]) for n in range(len(names))]
    found = {part.data: part.rank for part in read_reply(bytes(reply(*zip(names, models, strict=True))), read_models)}
    assert [found[model] for model in models] == ranks


def test_model_records_come_before_names():
    assert check(reply(("model_1.pdb", casp((3, ATOMS))))) == [(3, None)]
    assert check(reply(body=casp((2, ATOMS)).decode().replace("MODEL ", "MODEL\t"))) == [(2, None)]
    parts = checked(reply(body=casp((1, ATOMS), (2, ATOMS), (1, BACKBONE)).decode()))
    assert [(part.rank, atom_lines(part.data)) for part in parts] == [(1, ATOMS), (1, BACKBONE), (2, ATOMS)]
    assert check(reply(("m_2.pdb", casp((1, ATOMS))), ("m_4.pdb", casp((1, ATOMS))))) == [(2, None), (4, None)]


@pytest.mark.parametrize(
    "text",
    [
        casp((2, BACKBONE), (1, ATOMS)),
        casp((2, BACKBONE)) + casp((1, ATOMS)),
        b"MODEL        1\n%bENDMDL\nMODEL        2\n%bENDMDL\nEND\n" % (ATOMS, BACKBONE),
        b"MODEL 0\n%bENDMDL\nMODEL 1\n%bENDMDL\nEND\n" % (ATOMS, BACKBONE),
        b"%bEND   \n%bEND\n" % (ATOMS, BACKBONE),
    ],
    ids=["casp", "two submissions", "pdb", "from zero", "joined files"],
)
def test_several_models_in_one_text(text):
    for mail in (reply(body=text.decode()), reply(("all.txt", text))):
        parts = checked(mail, POLYMERS)
        assert [(part.rank, part.reason, atom_lines(part.data)) for part in parts] == [
            (1, None, ATOMS),
            (2, None, BACKBONE),
        ]


def test_several_models_in_one_mmcif_file():
    both = gemmi.read_pdb_string(b"MODEL        1\n%bENDMDL\nMODEL        2\n%bENDMDL\n" % (ATOMS, BACKBONE))
    both.setup_entities()
    parts = checked(reply(("all.cif", both.make_mmcif_document().as_string().encode())), POLYMERS)
    sizes = [len(gemmi.cif.read_string(part.data)[0].find_values("_atom_site.id")) for part in parts]
    assert sizes == [model.count_atom_sites() for model in both]
    assert check(reply(("all.cif", MMCIF + MMCIF))) == [(1, None), (2, None)]


@pytest.mark.parametrize(
    ("old", "new"),
    [("_atom_site.Cartn_z", "_other.Cartn_z"), ("loop_\n_atom_site.", "loop_ _atom_site.x 1\nloop_\n_atom_site.")],
)
def test_models_in_a_damaged_table_cost_no_other_file(old, new):
    both = gemmi.read_pdb_string(b"MODEL        1\n%bENDMDL\nMODEL        2\n%bENDMDL\n" % (ATOMS, BACKBONE))
    damaged = both.make_mmcif_document().as_string().replace(old, new).encode()
    first, *others = checked(reply(("m_1.pdb", ATOMS), ("m_2.cif", damaged)))
    assert (first.rank, first.reason, {part.file_name for part in others}) == (1, None, {"m_2.cif"})


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ("model.pdb a.sdf b.sdf", {1: "a.sdf b.sdf"}),
        ("model.pdb model_ligand_2.sdf", {1: "model_ligand_2.sdf"}),
        ("model_1.pdb model_2.pdb model_2_ligand_1.sdf", {1: "", 2: "model_2_ligand_1.sdf"}),
        ("x.pdb x_b.pdb x_b_ligand.sdf x.sdf", {1: "x.sdf", 2: "x_b_ligand.sdf"}),
        ("a.pdb p.sdf b.pdb q.sdf", {1: "p.sdf", 2: "q.sdf"}),
        ("protein_1.pdb protein_2.pdb ligand_2.sdf ligand_1.sdf", {1: "ligand_1.sdf", 2: "ligand_2.sdf"}),
        ("receptor.pdb rank2.sdf rank1.sdf", {1: "rank1.sdf", 2: "rank2.sdf"}),
        ("model_1.pdb model_2_ligand_1.sdf", {1: "", None: "ligand_without_model"}),
        ("a.pdb b.pdb p.sdf", {1: "", 2: "", None: "ligand_without_model"}),
        ("p.sdf", {None: "ligand_without_model"}),
    ],
)
def test_whose_ligands_are_whose(files, expected):
    parts = read_reply(
        bundled({name: ETHANOL if name.endswith("sdf") else ATOMS for name in files.split()}), read_models
    )
    assert {part.rank: part.reason or " ".join(file.name for file in part.ligand_files) for part in parts} == expected


def test_a_model_in_two_formats_has_its_ligand_in_both():
    files = {"m_1.pdb": ATOMS, "m_1.cif": MMCIF, "m_2.pdb": ATOMS, "m_1_ligand.sdf": ETHANOL}
    assert [(part.rank, len(part.ligand_files)) for part in read_reply(bundled(files), read_models)] == [
        (1, 1),
        (1, 1),
        (2, 0),
    ]


def test_casp_ligands_with_their_receptor_or_apart_from_it():
    whole = casp((1, lg(BACKBONE)), (2, lg(BACKBONE) + lg(b"").replace(b"001 EOH", b"002 MOH")), header=LG_HEADER)
    apart = casp((2, lg(b"") + lg(b"").replace(b"001 EOH", b"002 MOH")), (1, lg(b"")), header=LG_HEADER)
    receptors = ("ts", casp((1, BACKBONE), (2, BACKBONE)))
    as_ts = reply(body=whole.decode().replace("PFRMAT LG", "PFRMAT TS"))
    for mail in (reply(body=whole.decode()), as_ts, reply(receptors, ("lg", apart)), reply(receptors, ("lg", whole))):
        parts = checked(mail, POLYMERS)
        assert [(part.rank, part.ligands) for part in parts] == [(1, ("EOH",)), (2, ("EOH", "MOH"))]
        assert [part.anonymous_ligands.count(b"$$$$") for part in parts] == [1, 2]


@pytest.mark.parametrize("model", [BACKBONE, BACKBONE + b"END\n", MMCIF], ids=["atoms", "pdb", "mmcif"])
@pytest.mark.parametrize("sdf", [ETHANOL, ETHANOL.split(b"\n", 3)[3]], ids=["whole", "headless"])
def test_an_sdf_after_a_model_in_the_body_is_its_ligand(model, sdf):
    (alone,) = checked(reply(body=model.decode()))
    (part,) = checked(reply(body=(model + sdf + ETHANOL).decode() + "Regards\n"), POLYMERS)
    assert (part.reason, part.anonymous) == (None, alone.anonymous)
    assert (len(part.ligands), part.anonymous_ligands.count(b"$$$$")) == (2, 2)


def test_a_broken_ligand_is_refused_and_its_model_is_not():
    model, ligand = checked(reply(("m.pdb", BACKBONE), ("good.sdf", ETHANOL), ("cut.sdf", ETHANOL[:120])), POLYMERS)
    assert (model.reason, model.ligands) == (None, ("EOH",))
    assert (ligand.file_name, ligand.rank, ligand.reason) == ("cut.sdf", None, "unreadable_ligand")


@pytest.mark.parametrize("text", [casp((1, ATOMS)), MMCIF + b"_software.name maker-of-this\n"], ids=["casp", "mmcif"])
def test_the_anonymous_copy_names_nobody_and_scores_alike(text, tmp_path):
    (part,) = checked(reply(("m", text), ("m.sdf", ETHANOL)))
    assert b"maker" not in part.anonymous + part.anonymous_ligands
    assert b"1234-5678" not in part.anonymous
    (tmp_path / "copy").write_bytes(part.anonymous)
    assert score(tmp_path / "copy", demo_file(CYTOCHROME), scores=["lddt_no_stereo"]).scores == {"lddt_no_stereo": 1}
    assert len(checked(reply(("m", part.anonymous), ("l", part.anonymous_ligands)))[0].ligands) == 1


def test_a_bad_model_keeps_its_rank_and_costs_no_other():
    mail = reply(
        ("a.pdb", b"Segmentation fault"), ("b.pdb", structure(TRYPSIN)), ("c.pdb.gz", b"\x1f\x8bcut"), ("d.pdb", MODEL)
    )
    unreadable, unrelated, cut, good = checked(mail, POLYMERS)
    assert unreadable.reason
    assert "a.pdb" in unreadable.detail
    assert (unrelated.reason, cut.reason) == ("wrong_target", "unreadable_mail")
    assert (good.rank, good.reason, good.data) == (4, None, MODEL)


def test_a_sixth_model_is_refused():
    assert check(reply(*[("m.pdb", BACKBONE)] * 6))[4:] == [(5, None), (None, "too_many_models")]
    assert check(reply(body=casp((6, ATOMS)).decode())) == [(None, "too_many_models")]


@pytest.mark.parametrize(
    ("subject", "body", "header", "reason"),
    [
        ("T1 - query received by our server", "Write to us in case of an error.", {}, "acknowledgement"),
        ("Your job", "It has been queued.", {"Auto-Submitted": "auto-generated"}, "acknowledgement"),
        ("T1", "Your job was received. If it fails, or in case of an error, write to us.", {}, "acknowledgement"),
        ("T1", "Thank you for your submission. You will hear from us when it is done.", {}, "acknowledgement"),
        ("T1", "The job that you submitted has finished without errors: see our site.", {}, "no_model"),
        ("T1", "Your job was received, but it failed after an hour.", {}, "failure_notice"),
        ("Prediction failed", "The job that we received ran out of memory.", {}, "failure_notice"),
        ("T1", "Sorry, no suitable template was found.", {}, "failure_notice"),
        ("Re: T1", "I am away.", {"Auto-Submitted": "auto-replied"}, "auto_reply"),
        ("Automatic reply: T1", "I cannot read mail.", {}, "auto_reply"),
        ("Undelivered mail", MODEL.decode(), {"X-Failed-Recipients": "a@example.test"}, "bounce"),
        ("Results", "See the attachment.", {}, "no_model"),
    ],
    ids=range(12),
)
def test_mail_without_a_model_is_recognised(subject, body, header, reason):
    mail = reply(subject=subject, body=body)
    for name, value in header.items():
        mail[name] = value
    with pytest.raises(InputError, match=subject) as caught:
        checked(mail)
    assert caught.value.reason == reason


def test_a_forwarded_reply_is_opened_and_a_returned_one_is_not():
    mail = EmailMessage()
    mail["Auto-Submitted"] = "auto-replied"  # some servers say so of their models
    mail.add_attachment(reply(("m.pdb", MODEL)))
    assert check(mail) == [(1, None)]
    assert reason_of(bytes(mail).replace(b"multipart/mixed", b"multipart/report", 1)) == "bounce"


def test_templates_in_an_archive_are_no_models():
    files = [("templates/hit_0.cif", MMCIF), ("__MACOSX/._x_model_0.cif", b"\0"), ("x_model_0.cif", MMCIF)]
    assert check(reply(("fold.zip", zipped(*files)))) == [(1, None)]


def test_limits_on_archives(monkeypatch):
    nested = MODEL
    for _ in range(5):
        nested = gzip.compress(nested, 1)
    assert check(reply(("m.gz", nested))) == [(1, "unreadable_mail")]
    assert check(reply(("m.zip", zipped(*((f"{n}.txt", b"") for n in range(1001)))))) == [(1, "unreadable_mail")]
    monkeypatch.setattr(unpacking, "MAX_UNPACKED_BYTES", 2 * len(MODEL) - 1)
    assert check(reply(*[("m.gz", gzip.compress(MODEL))] * 2)) == [(1, None), (2, "attachment_too_large")]
    monkeypatch.setattr(unpacking, "MAX_FILE_BYTES", len(MODEL) - 1)
    assert check(reply(("m.zip", zipped(("m", MODEL))))) == [(1, "attachment_too_large")]


def test_limits_on_what_files_are_split_into(monkeypatch):
    models = b"".join(b"MODEL %d\n%bENDMDL\n" % (n, BACKBONE[:1215]) for n in range(1, 51))
    assert reason_of(reply(*[("m.pdb", models)] * 21)) == "unreadable_mail"
    monkeypatch.setattr(unpacking, "MAX_UNPACKED_BYTES", 100_000)
    assert reason_of(reply(("m.pdb", b"REMARK\n" * 1000 + models))) == "attachment_too_large"


@pytest.mark.parametrize(
    ("mail", "words"),
    [
        (b"Content-Type: multipart/mixed; boundary=b\n\n" + b"--b\n\nx\n" * 201, "limit 200"),
        (b"Content-Type: multipart/mixed; boundary=b\n\n" + b"--b\n\nx\n" * 1_000_000, "limit 200"),
        (b"Content-Type: message/rfc822\n\n" * 5000, "nested"),
        (b"\n" * 5_000_001, "lines"),
    ],
    ids=range(4),
)
def test_limits_on_mails(mail, words):
    with pytest.raises(InputError, match=words):
        read_reply(mail, read_models)


@given(st.data())
def test_a_damaged_mail_gets_verdicts_or_a_reason(data):
    text = casp((1, lg(ATOMS[:810])), (2, ATOMS[:810]), header=LG_HEADER)
    packed = data.draw(st.sampled_from([text, zipped(("a", text)), gzip.compress(text, mtime=0), MMCIF[:3000], b""]))
    mail = bytearray(data.draw(st.sampled_from([as_mail, bundled]))({"m.pdb": packed, "l.sdf": ETHANOL}))
    for at, noise in data.draw(st.lists(st.tuples(st.integers(0, len(mail)), st.binary(max_size=4)), max_size=5)):
        mail[at : at + 2] = noise
    try:
        reasons = [part.reason or part.chains for part in checked(mail)]
    except InputError as error:
        reasons = [error.reason]
    assert reasons
    assert all(reasons)


@pytest.mark.parametrize(
    ("template", "plain"),
    [
        ("cameo+{token}@localhost", "cameo@localhost"),
        ("abc{token}def@example.test", "abcdef@example.test"),
        ("C-{token}@example.test", "c@example.test"),
    ],
)
def test_the_token_is_found_in_any_template_and_letter_case(template, plain):
    token = new_token()
    assert token in tokens_in(reply_address(template, token).upper())
    assert Intake(reply_address=template).plain_address == plain


@pytest.mark.parametrize("text", ["Lab@X.test", '"other@y.test" <lab@x.test>', "lab@x.test (other@y.test)"])
def test_the_sender_is_the_address_and_not_the_name(text):
    assert sender_of(header_of(f"From: {text}\r\n\r\nFrom: body@x.test".encode())) == "lab@x.test"


@given(st.binary(max_size=12), st.binary(max_size=30))
@example("é".encode(), b"x")
@example(b"a\0", b"x")
@example(b"hex", b"\xff")
def test_no_header_stops_the_mailbox(charset, text):
    """These run outside the child process, where an error would hold up every later mail of the folder."""
    values = (b"=?%b?q?%b?=" % (charset, text), b"=?%b?b?%b?=" % (charset, text), text)
    for value in values:
        header = header_of(
            b"".join(b"%b: %b\n" % (name, value) for name in (b"Subject", b"From", b"To", b"Content-Type"))
        )
        assert why_no_model(header, []).reason == "no_model"
        assert (recipient_tokens(header), sender_of(header).isascii()) == ([], True)


def test_a_damaged_file_in_a_zip_costs_no_other():
    archive = zipped(("m_2.pdb", ATOMS), ("m_1.pdb", BACKBONE))
    assert check(reply(("all.zip", archive[:100] + bytes(20) + archive[120:]))) == [(1, None), (2, "unreadable_mail")]


def test_a_file_past_the_limit_costs_no_other_of_its_archive(monkeypatch):
    monkeypatch.setattr(unpacking, "MAX_FILE_BYTES", len(BACKBONE))
    assert check(reply(("all.tgz", tarred(("result.pkl", ATOMS), ("m.pdb", BACKBONE))))) == [(1, None)]


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_a_zip_method_that_cannot_be_bounded_is_refused(method):
    member = zipfile.ZipInfo("m.pdb")
    member.compress_type = method
    (part,) = checked(reply(("m.zip", zipped((member, ATOMS)))))
    assert (part.reason, "deflated" in part.detail) == ("unreadable_mail", True)


@pytest.mark.parametrize(
    ("files", "body", "others"),
    [
        ([("run.log.gz", b"\x1f\x8bcut")], "Models", []),
        ([("pose.sdf.gz", b"\x1f\x8bcut")], "Models", [(None, "unreadable_ligand")]),
        ([], "PFRMAT TS\nTARGET T0001\nMETHOD version 1.2.3", []),
        ([], "ATOM  records are attached.", []),
        ([], "BZhang sends these.", []),
    ],
)
def test_what_is_no_model_takes_no_rank(files, body, others):
    assert check(reply(*files, ("m.pdb", BACKBONE), body=body)) == [(1, None), *others]


def test_a_word_does_not_make_a_model_a_tar_file():
    assert check(reply(("m.pdb", b"REMARK".ljust(256) + b"mustard\n" + BACKBONE))) == [(1, None)]


@pytest.mark.parametrize(
    "part",
    [
        b"Content-Disposition: attachment; filename*=a; filename*1=b\n\nx",
        b"Content-Disposition: attachment; filename*=idna''a\n\nx",
        b"Content-Disposition: attachment; filename*=a%00''a\n\nx",
        b"Content-Type: multipart/mixed; boundary*=a; boundary*0=b\n\nx",
        b"Content-Type: text/html\n\n&#" + b"9" * 5000,
        b"Content-Disposition: attachment; filename=log\n\n" + b"-----\n" * 20_000,
    ],
    ids=range(6),
)
def test_an_odd_part_costs_no_other(part):
    parts = b"--b\n%b\n--b\n%b\n--b--\n" % (part, attached("m.pdb", BACKBONE))
    assert check(b"Content-Type: multipart/mixed; boundary=b\n\n" + parts) == [(1, None)]
