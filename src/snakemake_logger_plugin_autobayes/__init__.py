"""The short console, as a logger plugin. Snakemake finds it by this package's name."""

import logging
import os
import sys

from snakemake_interface_logger_plugins.base import LogHandlerBase
from tqdm import tqdm


class LogHandler(LogHandlerBase):
    """Takes over the terminal, unless Snakemake's own output or its silence is asked for."""

    writes_to_file = has_filter = has_formatter = needs_rulegraph = False

    def __post_init__(self) -> None:
        # Every Snakemake in this environment imports the plugin, so it imports the rest here.
        from autobayes.workflow.console import CONSOLE
        from autobayes.workflow.job import CONSOLE_VARIABLE

        asked = self.common_settings
        own = asked.printshellcmds or asked.verbose or asked.debug_dag or asked.quiet
        self._console = CONSOLE
        CONSOLE.active = not own and os.environ.get(CONSOLE_VARIABLE) != "snakemake"

    @property
    def writes_to_stream(self) -> bool:
        """Whether it replaces Snakemake's own console."""
        return self._console.active

    def emit(self, record: logging.LogRecord) -> None:
        """Print a record if a person needs it."""
        if self._console.active and self._console.shows(record, self.common_settings.dryrun):
            tqdm.write(
                self.format(record), sys.stdout if self.common_settings.stdout else sys.stderr
            )
