"""The user's own learners, as members. They are scored, and never blended or stored."""

import logging
import sys
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from autobayes.config.base import Protocol
from autobayes.data.posteriors import Posteriors
from autobayes.data.splits import Split
from autobayes.data.trials import Trials
from autobayes.learners.protocol import Fit
from autobayes.learners.user import UserLearner
from autobayes.pipeline.member import Member, Runtime

if TYPE_CHECKING:
    from autobayes.pipeline.study import Study

logger = logging.getLogger(__name__)


def members(study: "Study", protocol: Protocol, refit: bool) -> list[Member]:
    """Return a member for each entry of ``learners``."""
    return [
        Member(
            name,
            {"factory": factory, "refit": refit},
            blended=False,
            user_module=factory.split(":")[0],
        )
        for name, factory in study.learners.items()
    ]


def fit(
    name: str,
    trials: Trials,
    split: Split,
    seed: int,
    runtime: Runtime,
    *,
    factory: str,
    refit: bool,
) -> dict[str, Fit]:
    """Fit one learner. Whatever goes wrong in the user's code becomes its row's status."""
    sys.path.insert(0, str(runtime.learners_dir.absolute()))
    try:
        return {name: UserLearner(resolve_name(factory), refit).fit(trials, split, seed)}
    except (Exception, SystemExit) as error:
        logger.exception("%s failed", factory)
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:300]
        return {name: Fit(None, Posteriors.of_failure(trials, cause))}
    finally:
        sys.path.pop(0)
