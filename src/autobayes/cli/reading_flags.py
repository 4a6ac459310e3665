"""The flags of ``autobayes fit`` that say how to read its input."""

import argparse

READING_FLAGS = (
    "label",
    "target",
    "label_at",
    "subject",
    "subjects",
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
    "rename",
    "reader_options",
    "dialect",
    "reference",
    "notch",
    "baseline",
    "max_peak_to_peak",
)


def add_reading_flags(fit: argparse.ArgumentParser) -> None:
    """Add a flag for each of ``READING_FLAGS``."""
    reading = fit.add_argument_group("how to read INPUT (or under `input` in the config)")
    reading.add_argument("--label", metavar="COL", help="the column, channel or stream of labels")
    reading.add_argument(
        "--target", metavar="classes|continuous", help="what the label is, where that is in doubt"
    )
    reading.add_argument(
        "--label-at", metavar="last|mean", help="a window's value of a measured channel"
    )
    reading.add_argument("--subject", metavar="COL", help="the column of people")
    reading.add_argument("--subjects", metavar="A,B", help="the only people to use")
    reading.add_argument("--nuisances", metavar="COL,COL", help="others, such as session,site")
    reading.add_argument("--ignore", metavar="COL,COL", help="columns to leave out")
    reading.add_argument("--classes", metavar="T1=left,T2=right", help="the events to use")
    reading.add_argument(
        "--window", nargs=2, metavar=("START", "END"), help="seconds from an event"
    )
    reading.add_argument("--step", metavar="SECONDS", help="between windows of a label that lasts")
    reading.add_argument("--recorded-sfreq", metavar="HZ", help="the rate of files that lack it")
    reading.add_argument("--variable", help="the signal in a .mat file, or its stream in XDF")
    reading.add_argument("--channels", metavar="C3,C4", help="the channels to use")
    reading.add_argument("--rename", metavar="OLD=NEW,...", help="other names for channels")
    reading.add_argument(
        "--reader-options", metavar="KEY=VALUE,...", help="passed on to MNE's reader of the files"
    )
    reading.add_argument(
        "--dialect", metavar="KEY=VALUE,...", help="how text is written, as the summary prints it"
    )
    preparing = fit.add_argument_group("how to prepare signals (the model repeats it on new data)")
    preparing.add_argument("--band", nargs=2, metavar=("LOW", "HIGH"), help="a filter, in Hz")
    preparing.add_argument("--notch", metavar="HZ,HZ", help="mains hum to remove")
    preparing.add_argument("--sfreq", metavar="HZ", help="the rate to resample to")
    preparing.add_argument(
        "--reference", metavar="average|M1,M2", help="the average, or the mean of these channels"
    )
    preparing.add_argument(
        "--baseline",
        nargs=2,
        metavar=("START", "END"),
        help="seconds from an event whose mean is subtracted",
    )
    preparing.add_argument(
        "--max-peak-to-peak",
        metavar="SIZE",
        help="reject larger trials: in the file's unit, or in µV where that is volts",
    )
