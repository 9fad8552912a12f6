"""The benchmark's arithmetic, on made-up times."""

from benchmarks.speed.contest import OFFICIAL, Round, Turn, tabulate


def test_ratios_are_of_totals_with_the_rounds_range_and_without_the_warm_up():
    turns = {
        OFFICIAL: [Turn(10, 10.0, peak_bytes=8 * 10**9), Turn(10, 30.0, peak_bytes=4 * 10**9)],
        "ours bf16": [Turn(10, 5.0, peak_bytes=10**9), Turn(10, 5.0, peak_bytes=2 * 10**9)],
    }
    rounds = [Round([], [], flop) for flop in (999, 100, 100)]
    assert tabulate(turns, rounds, {"fp32": 50, "bf16": 100}).splitlines()[2:] == [
        "| official fp32 | 20 | 0.50 | 1.00 (1.00 to 1.00) | 8.0 | 1.00 | 10% |",
        "| ours bf16 | 20 | 2.00 | 4.00 (2.00 to 6.00) | 2.0 | 0.25 | 20% |",
    ]
