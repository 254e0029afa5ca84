"""Damage the input of our own parsers, and report whatever is neither a result nor a named refusal, costs more than
the damaged row or part, or takes time or memory that grows faster than the input.

nice -n 19 python -m benchmarks.fuzz [--seed 0] [--cases 5000] [--pumps 100] [--only "mail part"]
"""

import argparse
import random
import re
import resource
import signal
import sys
import time
import traceback
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.fuzz_inputs import INPUT_SUBJECTS, Subject
from benchmarks.fuzz_structures import STRUCTURE_SUBJECTS

SUBJECTS = INPUT_SUBJECTS | STRUCTURE_SUBJECTS
ODD = (
    *(b"\0", b"\xff", b"\xff" * 4, b"\x80", b"\xef\xbb\xbf", b"\r", b"\n", b"\r\n", b"\x0c", b" ", b"\t"),
    *(b'"', b"'", b"\\", b"-", b".", b"_", b"0", b"1", b"-1", b"999", b"9" * 20, b"9" * 5000, b"1e999", b"nan", b"inf"),
    *(text.encode() for text in ("é", "²", "٣", "ınf", "\u2028")),
)
SMALL, GROWTH = 8_000, 8  # bytes that a pump adds at first, and the factor by which they are raised
STEEP = 3 * GROWTH  # a linear cost rises by 8 at most, a quadratic one by up to 64
NOISE_SECONDS = 0.1
MOST_SECONDS, MOST_MEGABYTES = 5, 100  # of CPU for one input, and by which it may raise the process's peak


def damaged(subject: Subject, dice: random.Random) -> bytes:
    data = bytearray(dice.choice(subject.samples))
    if subject.values and dice.random() < 0.75:
        return _with_damaged_rows(bytes(data), subject, dice)
    for _ in range(dice.choice((1, 1, 2, 3, 6))):
        start, end = _span(data, dice)
        word = dice.choice(dice.choice((ODD, subject.words or ODD)))
        match dice.randrange(8):
            case 0:
                data[start:end] = word
            case 1:
                data[start:start] = word
            case 2:  # keeps the columns, and an archive's offsets
                data[start : start + len(word)] = word
            case 3:
                data[start : start + 1] = dice.randbytes(1)
            case 4:
                del data[start:end]
            case 5:
                data[start:start] = data[slice(*_span(data, dice))]
            case 6:
                del data[start if dice.random() < 0.3 else len(data) :]
            case 7:  # a program writes the same fault wherever it applies
                old = bytes(data[start:end])
                data = data.replace(old, word.ljust(len(old))[: len(old)] if dice.random() < 0.5 else word[:20])
    return bytes(data)


def _with_damaged_rows(data: bytes, subject: Subject, dice: random.Random) -> bytes:
    """Drop, repeat or move whole lines, or change one field in several. A table stays a table."""
    lines = data.splitlines(keepends=True)
    for _ in range(dice.choice((1, 2, 3, 6))):
        start, other = (dice.randrange(len(lines)) for _ in range(2))
        rows = slice(start, start + dice.choice((1, 1, 4, 10, 40, 200, len(lines))))
        match dice.randrange(8):
            case 0:
                lines[rows] = [b"\n"]
            case 1:
                lines[other:other] = lines[rows]
            case 2:
                lines[rows] = dice.sample(lines[rows], len(lines[rows]))
            case 3:
                lines.insert(start, dice.choice([word for word in subject.words if word.startswith(b"\n")]))
            case _:
                lines[rows] = _refilled(lines[rows], dice.choice((dice.choice(subject.values), None)), dice)
    return b"".join(lines)


def _refilled(lines: list[bytes], value: bytes | None, dice: random.Random) -> list[bytes]:
    """The lines with this value, or else the first one's, in a field. Lines that are laid out otherwise stay."""
    fields = list(re.finditer(rb" *\S+", lines[0]))
    if not fields:
        return lines
    index = dice.randrange(len(fields))
    (start, end), value = fields[index].span(), value or fields[index][0].strip()

    def refilled(line: bytes) -> bytes:
        if b"  " in line:  # it has fixed columns
            return line[:start] + value.rjust(end - start)[: end - start] + line[end:] if len(line) > end else line
        row = line.split()
        return b" ".join([*row[:index], value, *row[index + 1 :]]) + b"\n" if len(row) == len(fields) else line

    return [refilled(line) if line[:1] == lines[0][:1] else line for line in lines]


def _span(data: bytes | bytearray, dice: random.Random) -> tuple[int, int]:
    """A few bytes, a word, a line or several lines."""
    pattern = dice.choice((rb"(?s).{1,3}", rb"\w+", rb"\S+", rb".*\n", rb"(?:.*\n){1,%d}" % dice.randint(2, 40)))
    spans = [found.span() for found in re.finditer(pattern, data)]
    return dice.choice(spans or [(0, len(data))])


def pump(subject: Subject, dice: random.Random) -> Callable[[int], bytes]:
    """From a number of bytes to a sample in which one or two places repeat for so long."""
    sample = dice.choice(subject.samples)
    places = []
    for _ in range(dice.choice((1, 2))):
        start, end = _span(sample, dice)
        word, last = (dice.choice([*ODD, *subject.words]) for _ in range(2))
        places.append((start, dice.choice((sample[start:end] or word, word)), dice.choice((b"", last))))

    def pumped(size: int) -> bytes:
        data = sample
        for start, unit, last in sorted(places, reverse=True):
            data = data[:start] + unit * (size // len(unit)) + last + data[start:]
        return data

    return pumped


def cases(name: str, seed: int, count: int) -> Iterator[bytes]:
    return (damaged(SUBJECTS[name], random.Random(f"{seed} {name} {number}")) for number in range(count))


def _count(name: str, asked_for: int) -> int:
    return round(SUBJECTS[name].share * asked_for)


class CostError(BaseException):
    """No parser's `except` takes it for a fault of the file."""


def _stop(*_: object) -> None:
    raise CostError(f"over {MOST_SECONDS} s")


def measured(subject: Subject, data: bytes) -> tuple[str, float]:
    """The outcome and the CPU time."""
    start, peak = time.process_time(), _peak_megabytes()
    signal.setitimer(signal.ITIMER_PROF, MOST_SECONDS)
    try:
        outcome = subject.read(data)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    if (more := _peak_megabytes() - peak) > MOST_MEGABYTES:
        raise CostError(f"{more} MB for {len(data):,} bytes")
    return outcome, time.process_time() - start


def _peak_megabytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1000


def check_growth(subject: Subject, small: bytes, large: bytes) -> None:
    _, took = measured(subject, large)
    if took > NOISE_SECONDS:
        _, little = measured(subject, small)
        if took > STEEP * little and (again := measured(subject, large)[1]) > STEEP * little:
            raise CostError(f"{again:.2f} s, against {little:.3f} s for an eighth of it")


def fuzz(name: str, options: argparse.Namespace) -> int:
    """The number of distinct faults. The first input of each is saved."""
    subject, outcomes, faults = SUBJECTS[name], Counter[str](), set()
    for sample in subject.samples:  # imports and caches are not the input's cost
        subject.read(sample)

    def report(error: BaseException, label: str, data: bytes) -> None:
        outcomes["FAULT"] += 1
        place = traceback.extract_tb((error.__cause__ or error).__traceback__)[-1]
        fault = f"{type(error).__name__} at {Path(place.filename).name}:{place.lineno}"
        if (kind := (fault, re.sub(r"[\W\d]", "", str(error))[:30])) not in faults:
            faults.add(kind)
            options.keep.mkdir(parents=True, exist_ok=True)
            (path := options.keep / f"{name} {options.seed} {label}".replace(" ", "-")).write_bytes(data)
            print(f"  {fault}: {str(error)[:100]!r}, in {path}", flush=True)

    start = time.process_time()
    for number, data in enumerate(cases(name, options.seed, _count(name, options.cases))):
        try:
            outcomes[measured(subject, data)[0]] += 1
        except (Exception, CostError) as error:
            report(error, f"case {number}", data)
    for number in range(options.pumps):
        pumped = pump(subject, random.Random(f"{options.seed} {name} pump {number}"))
        try:
            check_growth(subject, pumped(SMALL), pumped(GROWTH * SMALL))
        except (Exception, CostError) as error:
            report(error, f"pump {number}", pumped(GROWTH * SMALL))
    counts = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common())
    print(f"{name} ({time.process_time() - start:.0f} s): {counts}", flush=True)
    return len(faults)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cases", type=int, default=5000, help="damaged inputs for each subject; fewer if it scores")
    parser.add_argument("--pumps", type=int, default=100, help="inputs for each subject that are tried at two sizes")
    parser.add_argument("--only", action="append", choices=SUBJECTS)
    parser.add_argument("--keep", type=Path, default=Path("build/fuzz"), help="the folder for inputs with a fault")
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
    signal.signal(signal.SIGPROF, _stop)
    warnings.simplefilter("error", RuntimeWarning)  # numpy's, of an overflow or an invalid value
    names = options.only or SUBJECTS
    faults = sum(fuzz(name, options) for name in names)
    n_damaged = sum(_count(name, options.cases) for name in names)
    counts = f"{n_damaged:,} damaged and {len(names) * options.pumps:,} pumped inputs"
    print(f"{faults} faults in {counts}, {time.process_time():.0f} s of CPU")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
