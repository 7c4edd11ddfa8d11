"""The line with which netperf names a test."""

import re
from typing import NamedTuple

# netperf's names for the kinds of test, as in TCP_RR, by the words of a banner or of DIRECTION.
KINDS = {
    "STREAM": "STREAM",
    "UNIDIRECTIONAL SEND": "STREAM",
    "1-TO-MANY STREAM": "STREAM_MANY",
    "MAERTS": "MAERTS",
    "SENDFILE": "SENDFILE",
    "REQUEST/RESPONSE": "RR",
    "1-TO-MANY REQUEST/RESPONSE": "RR_MANY",
    "Non-Blocking REQUEST/RESPONSE": "NBRR",
    "Connect/Request/Response": "CRR",
    "Transactional/Request/Response": "TRR",
    "Connect/Close": "CC",
    "Send": "STREAM",
    "Receive": "MAERTS",
    "Send|Recv": "RR",
    "Connect|Send|Recv": "CRR",
    "Connect": "CC",
    "Connection": "CC",
}
_BANNER = re.compile(
    r"(TCP|UDP|SCTP|SDP|OMNI|(STREAM|DG|DLPI C[OL])) "
    rf"(?:({'|'.join(map(re.escape, KINDS))}) |(?<=OMNI ))TEST"
    # Tests without hosts end here. For the others, a name alone is a heading in a user's notes.
    r"(?= from(?: \S* \(| \S*$|$)| to \S+(?: :| *$)|(?(2) *$|(?!)))",
    re.MULTILINE,
)
_BURST = re.compile(r"first *burst *(-?\d{1,9})")
# The other flags, such as demo and histogram, only show how netperf was built.
_OPTIONS = ("copy avoidance", "cpu bind", "no control", "nodelay")


class Banner(NamedTuple):
    """What a banner states. None is what it does not."""

    protocol: str | None = None  # OMNI for an omni test
    kind: str | None = None
    burst: int | None = None
    options: tuple[str, ...] = ()
    is_averaged: bool = False  # -i repeats the test, and prints the mean of some values
    may_be_paced: bool = False  # the build supports -w, which waits between transactions
    has_burst_flag: bool = False

    def get_labels(self) -> dict[str, str]:
        """Return the label `test` for a diagnostic, if the banner determines it."""
        is_named = self.kind and self.protocol != "OMNI"
        return {"test": f"{self.protocol}_{self.kind}"} if is_named else {}


NO_BANNER = Banner()


def parse_banner(text: str) -> Banner | None:
    """Return the banner in `text`, which may be wrapped anywhere after the name of the test."""
    match = _BANNER.search(text)
    if not match:
        return None
    flags = "".join(text[match.end() :].split())
    burst_flag = _BURST.search(text.replace("\n", ""))
    # A build that can send bursts prints the flag, unless the test is omni or the line is cut.
    is_burst_unknown = match[1] == "OMNI" or (flags.startswith("from") and flags.count("AF_") < 2)
    return Banner(
        match[1].replace("DLPI C", "DLC"),
        KINDS.get(match[3]),
        max(0, int(burst_flag[1])) if burst_flag else None if is_burst_unknown else 0,
        tuple(name for name in _OPTIONS if ":" + name.replace(" ", "") in flags),
        "%conf." in flags,
        ":interval" in flags,
        bool(burst_flag),
    )
