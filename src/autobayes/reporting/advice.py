"""What each control is called, and what to do when it finds a confound or cannot run."""

import shlex
from collections.abc import Sequence

from autobayes.evaluation.verdict import Verdict
from autobayes.reporting.summary import listed

_SEES = {
    "eyes": "eye movements",
    "mains": "mains hum",
    "time": "time",
    "subject": "who the person is",
    "recording": "the recording",
    "confounds": "confounds",
}
_IF_CONFOUNDED = {
    "eyes": "fit again with --band 8 30, which removes the slow waves of the eyes. If you have, or "
    "if the effect is itself slow, report the adjusted figure, and record with the gaze still.",
    "mains": "fit again with --notch 50 or --notch 60, whichever your mains has. If you have, the "
    "classes were recorded under different conditions: report the adjusted figure.",
    "time": "record the classes in alternating bouts, in an order that differs between people. No "
    "analysis of these recordings can tell them from time.",
    "subject": "fit again on equally many trials of each class from each person. The classes' "
    "shares differ between people, so telling people apart is enough for this score.",
    "recording": "record each class several times, with the sensors put on afresh, or test on new "
    "people.",
    "nuisance": "fit again on a subset in which the classes are matched for {names}, or record "
    "more of the combinations that are rare.",
    "inseparable": "record several classes at each value of {names}. In these data each value has "
    "one class, and no analysis can tell the two apart.",
    "channel": "if that is a marker, a clock or the stimulus, fit again with --ignore {flag}. If "
    "it is a real signal, it is all that the decoder needs.",
}
_IF_UNCHECKED = {
    "confounds": "evaluate on three people or more. This score speaks only for those who are here.",
    "eyes": "if you have unfiltered files with EOG or frontal channels, fit again on those. The "
    "control sees what --ignore and --band take away.",
    "mains": "fit again on longer trials, and give their sampling rate.",
    "time": "record the classes in alternating bouts, in an order that differs between people.",
    "nuisance": "fill in {names} with values that people share, or that have an order, and fit "
    "again.",
}


def what_it_sees(control: str, kind: str) -> str:
    """Return the words for a control's name, in a study of this ``kind`` of trials."""
    what, _, name = control.partition(":")
    noun = "column" if kind == "table" else "channel"
    return _SEES.get(what) or (f"the {noun} '{name}'" if what == "channel" else f"'{name}'")


def next_step(found: Verdict, can_test_new_people: bool) -> str:
    """Return the one thing that would help this study most."""
    if found.confounds:
        measured = any(c.balanced for c in found.controls if c.name == found.confounds[0])
        return _about(found.confounds, _IF_CONFOUNDED, measured)
    if found.status == "chance":
        more = "people" if found.interval_over == "people" else "trials"
        return (
            f"check the labels and the trials' timing. If they are right, add {more}: any effect "
            "is too small for this study to find."
        )
    if found.partial_confounds:
        return "report the adjusted figure beside the score, as the part that is safe to claim."
    if found.unchecked:
        return _about(found.unchecked, _IF_UNCHECKED)
    if found.test_subjects == "unseen":
        return "report the score with its interval, and use the model with `autobayes predict`."
    if can_test_new_people:
        return "run the protocol cross_subject, to learn how new people fare."
    return "add people. A test on new ones needs three or more, and each class from two."


def _about(controls: Sequence[str], advice: dict[str, str], measured: bool = True) -> str:
    """Return the advice on the first control, which also names the others of its kind."""
    what = controls[0].partition(":")[0]
    names = [name for kind, _, name in (c.partition(":") for c in controls) if kind == what]
    text = advice["inseparable" if what == "nuisance" and not measured else what]
    return text.format(names=listed([f"'{n}'" for n in names]), flag=shlex.quote(",".join(names)))
