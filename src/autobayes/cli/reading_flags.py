"""The flags of ``autobayes fit`` that say how to read its input."""

import argparse

READING_FLAGS = (
    "label",
    "subject",
    "nuisances",
    "ignore",
    "classes",
    "window",
    "step",
    "band",
    "sfreq",
    "recorded_sfreq",
    "variable",
    "channels",
)


def add_reading_flags(fit: argparse.ArgumentParser) -> None:
    """Add a flag for each of ``READING_FLAGS``."""
    reading = fit.add_argument_group("how to read INPUT (or under `input` in the config)")
    reading.add_argument("--label", metavar="COL", help="the column of classes")
    reading.add_argument("--subject", metavar="COL", help="the column of people")
    reading.add_argument("--nuisances", metavar="COL,COL", help="others, such as session,site")
    reading.add_argument("--ignore", metavar="COL,COL", help="columns to leave out")
    reading.add_argument("--classes", metavar="T1=left,T2=right", help="the events to use")
    reading.add_argument(
        "--window", nargs=2, metavar=("START", "END"), help="seconds from an event"
    )
    reading.add_argument("--step", metavar="SECONDS", help="between windows of a label that lasts")
    reading.add_argument("--band", nargs=2, metavar=("LOW", "HIGH"), help="a filter, in Hz")
    reading.add_argument("--sfreq", metavar="HZ", help="the rate to resample to")
    reading.add_argument("--recorded-sfreq", metavar="HZ", help="the rate of files that lack it")
    reading.add_argument("--variable", help="the signal in a .mat file, or its stream in XDF")
    reading.add_argument("--channels", metavar="C3,C4", help="the channels to use")
