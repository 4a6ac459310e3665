"""Settings of the experiment that measures what calibration gains, under ``calibration``."""

from pydantic import NonNegativeFloat

from autobayes.config.hbnn import Budgets


class CalibrationSettings(Budgets):
    """The pool is a person's earliest trials of each class, ``gap`` seconds from any scored one."""

    gap: NonNegativeFloat = 10.0
