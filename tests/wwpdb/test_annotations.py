import pytest

from cameo_ops.domain.errors import InputError
from cameo_ops.wwpdb.annotations import drug_ids


@pytest.mark.parametrize(
    "text",
    [
        'DrugBank ID,Name,InChI,HET ID\nDB00608,"Chloro\tquine","InChI=1S/a,b",CLQ\nDB1,"A, b",,\nDB14516,Sodium,,NA\n',
        "\ufeffMy drugs\r\n\r\nhet id;drugbank_id\r\nclq;db00608\r\nNA;DB14516\r\n",
        "From src:'2'\tTo src:'3'\nDB00608\tCLQ\nDB14516\tNA\n",  # UniChem's
    ],
)
def test_a_drug_table_as_it_is_published_or_saved(tmp_path, text):
    (tmp_path / "drugs").write_bytes(text.encode())
    assert drug_ids(str(tmp_path / "drugs")) == {"CLQ": "DB00608", "NA": "DB14516"}


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "no such file"), (b"", "empty"), (b"DrugBank ID,Name\nDB00114,Urea\n", "HET ID")]
)
def test_a_table_without_drugs_is_refused(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "drugs").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        drug_ids(str(tmp_path / "drugs"))
