"""Builds C for a Cortex-M4F, and runs it on QEMU's MPS2 board, which counts instructions."""

import subprocess
from pathlib import Path
from typing import NamedTuple

from driftkeep.export import c_text

TOOLS = ("arm-none-eabi-gcc", "arm-none-eabi-size", "qemu-system-arm")
STRICT = ["-std=c99", "-Wall", "-Wextra", "-Werror"]
_TARGET = "-mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16 -O2 --specs=nano.specs"
_LINK = "-nostartfiles -ffunction-sections -fdata-sections -Wl,--gc-sections -T board.ld -lm"
_QEMU = "-M mps2-an386 -nographic -icount shift=0 -semihosting -kernel"

_MEMORY = """
MEMORY { FLASH : ORIGIN = 0, LENGTH = 4M  RAM : ORIGIN = 0x20000000, LENGTH = 4M }
SECTIONS {
    .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } > FLASH
    .ARM.exidx : { *(.ARM.exidx*) } > FLASH
    .data : { *(.data*) } > RAM
    .bss : { *(.bss*) *(COMMON) } > RAM
}
"""
# QEMU loads the data and clears the rest. The timer ticks at 25 MHz, and an instruction takes 1 ns.
_START = r"""
#include <stdint.h>
#define WORD(address) (*(volatile uint32_t *)(address))
enum { TOP = 0x20400000, PAINTED = 16384, PAINT = 0x5a5a5a5a };
uint32_t run(void);
uint32_t clock_now(void) { return WORD(0xe000e018); }
uint32_t instructions_since(uint32_t then) { return 40 * ((then - clock_now()) & 0xffffff); }
static void ask_host(int what, const void *with) {
    __asm__ volatile("mov r0, %0; mov r1, %1; bkpt 0xab" :: "r"(what), "r"(with)
                     : "r0", "r1", "memory");
}
static void print(uint32_t number) {
    char text[12], *at = text + 10;
    at[0] = '\n', at[1] = 0;
    do *--at = (char)('0' + number % 10); while (number /= 10);
    ask_host(4, at);
}
static void fault(void) { ask_host(0x18, (void *)0x20023); }
static void reset(void) {
    uint32_t deepest = TOP - PAINTED;
    WORD(0xe000ed88) |= 0xf << 20;
    WORD(0xe000e014) = 0xffffff, WORD(0xe000e018) = 0, WORD(0xe000e010) = 5;
    for (uint32_t at = deepest; at < TOP - 64; at += 4) WORD(at) = PAINT;
    print(run());
    while (WORD(deepest) == PAINT) deepest += 4;
    print(TOP - deepest);
    ask_host(0x18, (void *)0x20026);
}
__attribute__((section(".vectors"), used))
static void (*const vectors[])(void) = {(void (*)(void))TOP, reset, fault, fault};
"""
_HEAD = """
#include <stdint.h>
uint32_t clock_now(void), instructions_since(uint32_t then);
"""
_SELF_TEST = """
#include "driftkeep.h"
static dk_state dk;
uint32_t run(void) { return (uint32_t)dk_self_test(&dk); }
"""
_BUSIEST = """
#include "driftkeep.h"
static dk_state dk;
uint32_t run(void) {
    uint32_t most = 0, then = clock_now(), answers = 0;
    dk_answer answer;
    dk_init(&dk, DK_MOST_LAG);
    for (unsigned t = 0; t < sizeof samples / sizeof *samples; t++) {
        dk_push(&dk, samples[t]);
        while (dk_next(&dk, &answer)) {
            dk_teach(&dk, answers % DK_LABELS);
            if (answers++ && instructions_since(then) > most) most = instructions_since(then);
            then = clock_now();
        }
    }
    dk_end(&dk);
    return dk_restore(&dk, dk_save(&dk)) && dk_label("") < 0 ? most : 0;
}
"""


class Cost(NamedTuple):
    """Bytes, with the stack and a few hundred of start-up code, and instructions an answer."""

    flash: int
    ram: int
    instructions: int


def self_test(folder):
    """What `dk_self_test` returns on the board."""
    return _run(folder, _SELF_TEST, _library(folder))[0]


def cost(folder, samples, program=_BUSIEST, sources=None, flags=STRICT):
    """By default of an export's slowest answer, with its pushes, all smoothing and teaching on."""
    given = f"static {c_text.definition('samples', samples)}\n{program}"
    sources = _library(folder) if sources is None else sources
    instructions, stack, (text, data, bss) = _run(folder, given, sources, flags)
    assert instructions, "there were too few samples for an answer"
    return Cost(text + data - samples.nbytes, data + bss + stack, instructions)


def _library(folder):
    return sorted(Path(folder).resolve().glob("driftkeep*.c"))


def _run(folder, program, sources, flags=STRICT):
    board = Path(folder, "board")
    board.mkdir(exist_ok=True)
    for name, text in {"board.ld": _MEMORY, "start.c": _START, "run.c": _HEAD + program}.items():
        (board / name).write_text(text)

    def call(*command):
        how = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "timeout": 300}
        done = subprocess.run(command, cwd=board, **how)
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    compiler, size, qemu = TOOLS
    call(compiler, *_TARGET.split(), *flags, "-I..", "start.c", "run.c", *sources, *_LINK.split())
    result, stack = map(int, call(qemu, *_QEMU.split(), "a.out").split())
    return result, stack, [int(cell) for cell in call(size, "a.out").splitlines()[1].split()[:3]]
