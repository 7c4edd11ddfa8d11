"""The declaration of a metric."""

from typing import Literal, NamedTuple

Scale = Literal["ratio", "points", "difference"]
MemberRule = Literal["sum", "max", "min", "weighted", "harmonic", "mean"]


class Metric(NamedTuple):
    """How a metric is compared, and how members that ran at once combine.

    scale: `ratio` compares logarithms; `points` (percentages) and `difference` (values that can
    be 0) subtract. members: `weighted` is a mean weighted by the members' rates, and `harmonic`
    is the same for a time per operation that is reported without a rate.
    """

    unit: str
    better: Literal["higher", "lower"] | None = None
    headline: bool = False
    scale: Scale = "ratio"
    members: MemberRule = "mean"
