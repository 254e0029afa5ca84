import pytest
from hypothesis import given
from hypothesis import strategies as st

from cameo_ops.store.packing import pack, residue_runs, unpack

residues = st.builds(
    "{}.{}.{}".format, st.sampled_from(["A", "2.A", ""]), st.integers(-3, 9), st.sampled_from(["", "B"])
)


@given(st.dictionaries(residues, st.none() | st.floats(0, 1)))
def test_values_come_back_in_order_to_four_decimals(values):
    unpacked = unpack(residue_runs(values), pack(values))
    assert list(unpacked) == list(values)
    assert unpacked == pytest.approx(values, abs=0.000051)


def test_a_chain_is_one_run_and_two_bytes_a_residue():
    values = {f"A.{number}.": 0.5 for number in range(1, 301)}
    assert (residue_runs(values), len(pack(values))) == ([["A", 1, 300, ""]], 600)
