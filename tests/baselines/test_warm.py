import subprocess
import sys
from pathlib import Path

import pytest

# In a process of its own, since other tests compile kernels too.
SCRIPT = """
import sys
from pathlib import Path
from cameo_ops.baselines import kernels
from cameo_ops.baselines.quality import pair_energies, potential
from cameo_ops.baselines.warm import compile_kernels
from cameo_ops.domain.entries import Ligand
from cameo_ops.participants.quality.confidence import ModelFile
from cameo_ops.wwpdb.library import open_library
from tests.support.baselines import COMPLEX
from tests.support.wwpdb import DEMO, demo_sequences

found = [value for module in (kernels, pair_energies) for value in vars(module).values() if hasattr(value, "py_func")]
compile_kernels()
before = [len(kernel.signatures) for kernel in found]
templates = open_library(str(DEMO / "templates"), Path(sys.argv[1])).before(None)
model = COMPLEX.predict(demo_sequences("1npm"), templates, [Ligand("BEN")]).files["model_1.pdb"]
potential.shipped_potential().plddt(ModelFile.read(model).polymers)
print([kernel for kernel, count in zip(found, before) if len(kernel.signatures) > count])
"""


@pytest.mark.slow
def test_compiling_ahead_leaves_nothing_to_compile(tmp_path):
    command = [sys.executable, "-c", SCRIPT, tmp_path]
    assert subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True) == "[]\n"
