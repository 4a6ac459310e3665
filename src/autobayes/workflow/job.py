"""The process behind every rule: ``python -m autobayes.workflow.job CALL LOG THREADS DEVICE``.

CALL is what ``autobayes.workflow.calls.call`` wrote. It names one library function, whose
annotations turn the JSON arguments back into paths and settings. Threads and the device stand
outside it, so that changing them reruns nothing.
"""

import gc
import inspect
import json
import logging
import os
import sys
from importlib import import_module
from pathlib import Path

from pydantic import validate_call

from autobayes.errors import UserError

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")

logger = logging.getLogger("autobayes")


def run_call(call: str, device: str = "cpu") -> None:
    """Run an encoded call in this process."""
    request = json.loads(call)
    module, name = request["function"].split(":")
    function, arguments = getattr(import_module(module), name), request["arguments"]
    if "device" in inspect.signature(function).parameters:
        arguments["device"] = device
    validate_call(function)(**arguments)


def main(call: str, log: str, threads: str, device: str = "cpu") -> int:
    """Run a call with its log file, and return the exit status."""
    # The numerical libraries read these once, when the function's module imports them.
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, threads))
    # Without huge pages, torch spends up to half of its time on page faults for large tensors.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    Path(log).parent.mkdir(parents=True, exist_ok=True)
    logging.basicConfig(
        filename=log, filemode="w", encoding="utf-8", format="%(asctime)s %(levelname)s %(message)s"
    )
    logging.captureWarnings(True)
    logger.setLevel(logging.INFO)
    logger.info("%s", call)
    try:
        # Collecting garbage while torch is imported, and again at exit, takes most of a second.
        gc.disable()
        import_module(json.loads(call)["function"].split(":")[0])
        gc.freeze()
        gc.enable()
        run_call(call, device)
    except (UserError, OSError) as error:
        logger.error("%s", error)
        print(f"\nautobayes: {error}\n", file=sys.stderr)
        return 1
    except Exception as error:
        logger.exception("The job failed")
        print(f"\nautobayes: unexpected {error!r}. {log} has the details.\n", file=sys.stderr)
        return 1
    logger.info("Done")
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
