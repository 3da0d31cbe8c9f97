"""What to simulate."""

from dataclasses import dataclass

from scoiget.errors import InputError

MAX_CLONES = 8  # each needs chromosome arms of its own
VISIUM_DEPTH, HD_DEPTH = 6000, 150
MAX_COUNTS = 2**31 - 1  # in one section; about 17 GB as a sparse matrix


@dataclass(frozen=True, kw_only=True)
class Design:
    """One patient. The fields are the options of `scoiget simulate`."""

    spots: int = 2000  # in each section
    depth: int | None = None  # typical counts in a spot
    clones: int = 3
    sections: int = 1
    hd: bool = False
    hidden_founder: bool = False
    private_clone: bool = False
    doubled: bool = False
    x_changes: bool = False
    second_tumor: bool = False
    alleles: bool = False
    copy_neutral: bool = False
    invasion: float = 0  # the tumor fraction in a patch of stroma beside the tumor
    spill: float = 0  # the share of a spot's RNA that lands elsewhere
    batch_effect: float = 0.2  # s.d. of each gene's natural log between sections
    seed: int = 0

    def __post_init__(self) -> None:
        rules = {
            "--spots, --depth and --sections must be at least 1.": min(self.spots, self.counts, self.sections) >= 1,
            f"--clones must be from 0 to {MAX_CLONES}.": 0 <= self.clones <= MAX_CLONES,
            "--batch-effect must be from 0 to 2.": 0 <= self.batch_effect <= 2,
            "--invasion and --spill must be from 0 to 0.5.": 0 <= self.invasion <= 0.5 and 0 <= self.spill <= 0.5,
            "--doubled, --x-changes, --second-tumor and --invasion need at least one clone.": (
                self.clones > 0 or not (self.doubled or self.x_changes or self.second_tumor or self.invasion)
            ),
            "--private-clone and --second-tumor both take the last section; choose one.": (
                not (self.private_clone and self.second_tumor)
            ),
            "--copy-neutral needs --alleles, and excludes --doubled and --x-changes.": (
                not self.copy_neutral or (self.alleles and not (self.doubled or self.x_changes))
            ),
            "--hidden-founder needs at least two clones.": not self.hidden_founder or self.clones >= 2,
            "--private-clone needs at least two clones and two sections.": (
                not self.private_clone or min(self.clones, self.sections) >= 2
            ),
            f"--spots times --depth must stay under {MAX_COUNTS:,}.": self.spots * self.counts <= MAX_COUNTS,
        }
        if broken := [rule for rule, holds in rules.items() if not holds]:
            raise InputError(" ".join(broken))

    @property
    def counts(self) -> int:
        """`depth`, or the platform's usual one."""
        return (HD_DEPTH if self.hd else VISIUM_DEPTH) if self.depth is None else self.depth
