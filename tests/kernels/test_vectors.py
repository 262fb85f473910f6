"""Each instruction set's form of the screen: run where this machine can, and otherwise compiled."""

import os
import platform
import subprocess
import sys

import pytest
from llvmlite import binding, ir

from nearwood.kernels.neighbors.vectors import I8, I32, SPAN, absolute_differences, add_products, form_for

X86, ARM = "x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"
FORMS = {
    "generic": (X86, "", ["pmullw"]),
    "avx2": (X86, "+avx2", ["vpsadbw", "vpmaddubsw", "ymm"]),
    "avx512": (X86, "+avx2,+avx512f,+avx512bw", ["vpsadbw", "vpmaddubsw", "zmm"]),
    "avx512-vnni": (X86, "+avx2,+avx512f,+avx512bw,+avx512vnni", ["vpsadbw", "vpdpbusd", "zmm"]),
    "neon": (ARM, "+neon", ["uabd", "uaddlp"]),
    "neon-dot": (ARM, "+neon,+dotprod", ["uabd", "sdot"]),
}


def module_for(form):
    """`both(bytes, results)` reads four vectors of bytes, and writes both operations' results."""
    module, vector, totals = ir.Module(), ir.VectorType(I8, SPAN), ir.VectorType(I32, 32)
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), [vector.as_pointer(), totals.as_pointer()]), "both")
    builder, (source, target) = ir.IRBuilder(function.append_basic_block()), function.args
    a, b, c, d = (builder.load(builder.gep(source, [I32(at)]), align=1) for at in range(4))
    builder.store(builder.bitcast(absolute_differences(builder, form, b, d), totals), target, align=1)
    products = add_products(builder, form, ir.Constant(totals, [7] * 32), a, b, c, d)
    builder.store(products, builder.gep(target, [I32(1)]), align=1)
    builder.ret_void()
    return binding.parse_assembly(str(module))


@pytest.mark.parametrize("form", FORMS)
def test_each_form_compiles_to_its_instructions(form):
    triple, features, instructions = FORMS[form]
    assert form_for(triple, features) == form
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    try:
        target = binding.Target.from_triple(triple)
    except RuntimeError:
        pytest.skip(f"this build of LLVM cannot target {triple}")
    assembly = target.create_target_machine(features=features).emit_assembly(module_for(form))
    assert [name for name in instructions if name not in assembly] == []


@pytest.mark.parametrize("form", FORMS)
def test_each_form_finds_the_oracles_neighbours(form, project_root, tmp_path):
    triple, features, _ = FORMS[form]
    host = binding.get_host_cpu_features()
    is_native = platform.machine().replace("arm64", "aarch64") in triple
    if not is_native or not all(host.get(feature[1:]) for feature in features.split(",") if feature):
        pytest.skip(f"this processor cannot run {form}")
    forced = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": features, "NUMBA_CACHE_DIR": str(tmp_path)}
    tests = [
        project_root / "tests" / "neighbors" / "test_search.py",
        "-k",
        "lattice or wild or wide or clusters",
    ]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", *tests], env=os.environ | forced, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout
