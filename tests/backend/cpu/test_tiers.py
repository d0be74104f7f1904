"""A kernel starts in the interpreter, and gets machine code when it is hot, even within a block."""

import os
import unittest

from support.program import ProgramTest

MACHINE_ENTRIES = 2  # in the cache: one for the image, and one for the code that the kernel reaches
HEAD = """.version 8.0
.target sm_80
.address_size 64
.extern .func (.param .b32 count) vprintf(.param .b64 format, .param .b64 arguments);
.global .b8 once[6] = {111, 110, 99, 101, 10, 0};
.entry k(.param .u64 counts, .param .u64 notes, .param .u32 rounds) {
    .reg .u32 %x, %i, %n, %t; .reg .u64 %counts, %notes, %own, %text; .reg .pred %p;
    .shared .u32 starts;
    ld.param.u64 %counts, [counts]; ld.param.u64 %notes, [notes]; ld.param.u32 %n, [rounds];
    mov.u32 %t, %tid.x; mad.wide.u32 %own, %t, 4, %counts; setp.eq.u32 %p, %t, 0;
"""
# A new process has zeros in shared memory, and a restart leaves that as it is.
COUNT_STARTS = "@%p atom.shared.add.u32 %x, [starts], 1; bar.sync 0;"
PADDING = "mov.u32 %x, %n;" + "mad.lo.u32 %x, %x, %x, 7; xor.b32 %x, %x, %n;" * 400 + "st.u32 [%notes+8], %x;"
ADD_ONE = "ld.global.u32 %x, [%own]; add.u32 %x, %x, 1; st.global.u32 [%own], %x;"
SPIN = "mad.lo.u32 %x, %x, %x, %i;"
END = "st.global.u32 [%notes+12], %x; ld.shared.u32 %x, [starts]; st.global.u32 [%notes], %x; }"
PRINT = """{ .param .b64 format, arguments; .param .b32 count; cvta.global.u64 %text, once;
st.param.b64 [format], %text; st.param.b64 [arguments], 0;
@%p call (count), vprintf, (format, arguments); }"""


def kernel(before, body):
    loop = f"mov.u32 %i, 0; again: {body} add.u32 %i, %i, 1; setp.lt.u32 %p, %i, %n; @%p bra again;"
    return HEAD + COUNT_STARTS + PADDING + before + loop + END


class Tiers(ProgramTest):
    def setUp(self):
        super().setUp()
        self.cache = self.folder / "cache"
        self.environment |= {"COLOAD_CACHE_DIR": str(self.cache), "COLOAD_CPU_TIER": "0"}

    def play(self, text, rounds, *options):
        """What was printed, each thread's count, how often the block started, and the atomic's count."""
        (self.folder / "k.ptx").write_text(text)
        words = ["k.ptx", "k", "--block", "64", "out:u32:64", "out:u32:4", f"u32:{rounds}", *options]
        *printed, counts, notes = self.coload("run", *words).stdout.splitlines()
        return printed, {int(word) for word in counts.split()}, *map(int, notes.split()[:2])

    def entries(self):
        return sum(len(files) for _, _, files in os.walk(self.cache))

    def test_a_short_run_is_not_compiled(self):
        self.assertEqual(self.play(kernel("", ADD_ONE), 3), ([], {3}, 1, 0))
        self.assertEqual(self.entries(), 1)
        self.environment["COLOAD_CPU_TIER"] = "2"
        self.assertEqual(self.play(kernel("", ADD_ONE), 3), ([], {3}, 1, 0))
        self.assertEqual(self.entries(), 1 + MACHINE_ENTRIES)

    def test_repeat_takes_machine_code_and_so_does_the_next_run(self):
        self.play(kernel("", ADD_ONE), 3, "--repeat", "1")
        self.assertEqual(self.play(kernel("", ADD_ONE), 1_000_000), ([], {1_000_000}, 1, 0))
        self.assertEqual(self.entries(), MACHINE_ENTRIES)

    def test_a_block_that_fills_its_journal_starts_again(self):
        self.assertEqual(self.play(kernel("", ADD_ONE), 1_000_000), ([], {1_000_000}, 2, 0))

    def test_a_block_that_only_computes_starts_again(self):
        self.assertEqual(self.play(kernel(ADD_ONE, SPIN), 300_000_000), ([], {1}, 2, 0))

    def test_what_others_may_have_seen_is_not_done_twice(self):
        atomic = "@%p red.global.add.u32 [%notes+4], 1;"
        self.assertEqual(self.play(kernel(atomic, ADD_ONE), 200_000), ([], {200_000}, 1, 1))
        self.assertEqual(self.play(kernel(PRINT, ADD_ONE), 200_000), (["once"], {200_000}, 1, 0))

    def test_the_first_tier_can_be_forced(self):
        self.environment["COLOAD_CPU_TIER"] = "1"
        self.assertEqual(self.play(kernel("", ADD_ONE), 200_000), ([], {200_000}, 1, 0))
        self.assertEqual(self.entries(), 1)

    def test_a_bad_tier(self):
        self.environment["COLOAD_CPU_TIER"] = "3"
        (self.folder / "k.ptx").write_text(kernel("", ADD_ONE))
        self.assertIn("COLOAD_CPU_TIER", self.coload("run", "k.ptx", "k", status=1).stderr)


if __name__ == "__main__":
    unittest.main()
