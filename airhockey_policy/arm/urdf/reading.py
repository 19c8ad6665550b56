"""A robot's chain from its URDF file, with a word to the user on whatever had to be assumed."""

from __future__ import annotations

import logging
from dataclasses import replace
from pathlib import Path

from airhockey_policy.arm.chain import Chain, homogeneous
from airhockey_policy.arm.urdf.chains import chain_between
from airhockey_policy.arm.urdf.document import MAX_BYTES, Document
from airhockey_policy.arm.urdf.thickness import capsules_of
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.files import read_text

_ALONG = 0.7  # The cosine of 45°.


def read_chain(path: Path, base_link: str, tip_link: str) -> Chain:
    """Return the joints that move `tip_link` against `base_link`, and their links."""
    text = read_text(path, MAX_BYTES)
    try:
        document = Document(text)
        chain, places = chain_between(document, base_link, tip_link)
    except AirHockeyError as error:
        cause = str(error)
        if "<xacro:" in text or "${" in text:
            cause = (
                f"this is a xacro file, expected plain URDF: run `xacro {path.name} > robot.urdf`, "
                "with the arguments that your driver gives it, and name robot.urdf"
            )
        raise AirHockeyError(f"{path}: {cause}") from None
    capsules, remarks = capsules_of(document, chain, places, path.parent)
    if _holds_sideways(chain):
        remarks.append(
            f"the z axis of {tip_link} is across its last joint, so the striker would stick out "
            "sideways. Unless it does, name a tip_link such as tool0"
        )
    for remark in remarks:
        logging.getLogger(__name__).warning("%s: %s", path, remark)
    return replace(chain, capsules=capsules)


def _holds_sideways(chain: Chain) -> bool:
    """An arm of six joints or more ends in one that turns the tool about its own axis."""
    along = homogeneous(chain.tip_offset, chain.tip_orientation)[2, 2]
    return len(chain) >= 6 and not chain.joints[-1].sliding and bool(abs(along) < _ALONG)
