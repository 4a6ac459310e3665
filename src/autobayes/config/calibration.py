"""Settings, under ``calibration``, of the question whether ``suggest`` beats random picks."""

from pydantic import NonNegativeFloat

from autobayes.config.hbnn import Budgets


class CalibrationSettings(Budgets):
    """The pool is each class's first trials in earlier bouts, ``gap`` s from any scored one."""

    gap: NonNegativeFloat = 10.0
