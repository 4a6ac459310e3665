"""Where results go. The same methods give a rule's patterns and a job's paths."""

from dataclasses import dataclass

TABLE_FORMATS = ("csv", "md", "tex")


@dataclass(frozen=True)
class Layout:
    """The paths under one results folder."""

    root: str

    def dataset(self, dataset: str = "{dataset}") -> str:
        """The folder of all that is made from one data set."""
        return f"{self.root}/{dataset}"

    def trials(self, dataset: str = "{dataset}") -> str:
        """The folder that ``Trials.load`` opens."""
        return f"{self.dataset(dataset)}/trials"

    def aligned(self, dataset: str = "{dataset}") -> str:
        """The folder of the trials after alignment."""
        return f"{self.dataset(dataset)}/aligned"

    def protocol(self, dataset: str = "{dataset}", protocol: str = "{protocol}") -> str:
        """The folder of one protocol's folds and scores."""
        return f"{self.dataset(dataset)}/{protocol}"

    def splits(
        self, dataset: str = "{dataset}", protocol: str = "{protocol}", repeat: str = "{repeat}"
    ) -> str:
        """The file of one repeat's folds."""
        return f"{self.protocol(dataset, protocol)}/repeat{repeat}/splits.npz"

    def fold(
        self,
        dataset: str = "{dataset}",
        protocol: str = "{protocol}",
        repeat: str = "{repeat}",
        fold: str = "{fold}",
    ) -> str:
        """The folder of one fold, which holds a folder per model."""
        return f"{self.protocol(dataset, protocol)}/repeat{repeat}/fold{fold}"

    def report(self) -> str:
        """The HTML report."""
        return f"{self.root}/report.html"

    def log(self, name: str) -> str:
        """A job's log file."""
        return f"{self.root}/logs/{name}.log"

    def fold_log(self, name: str) -> str:
        """The pattern of the log file of a job in one fold."""
        return self.log("{dataset}/{protocol}/repeat{repeat}/fold{fold}/" + name)


PATTERN = Layout("{root}")


def trial_files(folder: str) -> list[str]:
    """Return the files of stored trials."""
    return [f"{folder}/{name}" for name in ("x.npy", "index.npz", "trials.json")]


def table_files(folder: str) -> list[str]:
    """Return the paper's three tables, in each format."""
    return [f"{folder}/tables/table{n}.{suffix}" for n in (1, 2, 4) for suffix in TABLE_FORMATS]


def inside(folder: str, *names: str) -> list[str]:
    """Return paths in a folder. Snakemake's linter takes ``folder + "/name"`` for absolute."""
    return [f"{folder}/{name}" for name in names]
