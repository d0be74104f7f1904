"""How compile time and memory grow when a kernel, or the number of kernels in a module, grows tenfold."""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path

HEADER = ".version 8.0\n.target sm_80\n.address_size 64\n"
KERNEL = """.visible .entry k{number}(.param .u64 data, .param .u32 n) {{
.reg .b32 %r<6>; .reg .b64 %a<4>; .reg .pred %p; .shared .align 4 .b8 tile[2048];
ld.param.u64 %a0, [data]; ld.param.u32 %r5, [n]; mov.u32 %r0, %tid.x;
mad.wide.u32 %a1, %r0, 4, %a0; ld.global.u32 %r1, [%a1]; mov.u32 %r4, tile; mad.lo.u32 %r4, %r0, 4, %r4;
{body}
st.global.u32 [%a1], %r1;
}}
"""
# Each step leaves something in %r2, which is then mixed into %r1.
STEPS = {
    "arithmetic": "shr.u32 %r2, %r1, 7; xor.b32 %r2, %r2, %r0;",
    "loads, stores": "ld.global.u32 %r2, [%a1+{i}*4]; st.global.u32 [%a1+{i}*8], %r1;",
    "guarded loads": "mad.lo.s32 %r2, %r5, {i}, %r0; mad.wide.s32 %a2, %r2, 4, %a0; ld.u32 %r2, [%a2];",
    "gathers": "and.b32 %r2, %r1, 1023; mad.wide.u32 %a2, %r2, 4, %a0; ld.global.u32 %r2, [%a2];",
    "branches": "setp.lt.s32 %p, %r1, {i}; @%p bra L{i}; ld.global.u32 %r2, [%a1+{i}*4]; L{i}:",
    "loops": "and.b32 %r2, %r1, 3; L{i}: sub.s32 %r2, %r2, 1; setp.gt.s32 %p, %r2, 0; @%p bra L{i};",
    "barriers": "st.shared.u32 [%r4], %r1; bar.sync 0; ld.shared.u32 %r2, [%r4+4];",
    "shuffles": "shfl.sync.bfly.b32 %r2, %r1, {i} % 31 + 1, 31, -1;",
}


def module(step: str, steps: int, kernels: int) -> str:
    body = "\n".join(f"{step.format(i=i)} mad.lo.u32 %r1, %r1, {2 * i + 3}, %r2;" for i in range(steps))
    return HEADER + "".join(KERNEL.format(number=number, body=body) for number in range(kernels))


def measure(coload: str, text: str, tier: str) -> tuple[float, float]:
    """Processor time in ms, and peak memory in MB, of a process that compiles and runs the first kernel."""
    with tempfile.TemporaryDirectory() as folder:
        image = Path(folder, "kernels.ptx")
        image.write_text(text)
        arguments = ["--device", "cpu", "--block", "256", f"out:u32:65536:{folder}/out", "i32:1"]
        environment = os.environ | {"COLOAD_CACHE": "0", "COLOAD_CPU_TIER": tier}
        process = subprocess.Popen([coload, "run", str(image), "k0", *arguments], env=environment)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("coload failed")
    return 1e3 * (usage.ru_utime + usage.ru_stime), usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("coload")
    parser.add_argument("--steps", type=int, default=100, help="in the smaller kernel")
    parser.add_argument(
        "--tier", default="2", choices="012", help="as COLOAD_CPU_TIER (default: machine code)"
    )
    options = parser.parse_args()
    rows = {name: [module(step, options.steps * n, 1) for n in (1, 10)] for name, step in STEPS.items()}
    rows["kernels"] = [module(STEPS["arithmetic"], options.steps, count) for count in (100, 1000)]
    print(f"{'ten times the':16}{'ms':>8}{'ms':>8}{'time':>8}{'memory':>8}")
    for name, texts in rows.items():
        small, large = (min(measure(options.coload, text, options.tier) for _ in range(2)) for text in texts)
        growth = f"{large[0] / small[0]:7.1f}x{large[1] / small[1]:7.1f}x"
        print(f"{name:16}{small[0]:8.0f}{large[0]:8.0f}{growth}")


if __name__ == "__main__":
    main()
