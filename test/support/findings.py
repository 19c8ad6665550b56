"""What `airhockey doctor --json` says of a running system."""

import json
import re

_SLOW = re.compile(r"runs at [1-9]\d* Hz")


def sound(code, output):
    """Require that nothing is wrong but this machine's speed, and return the findings by check.

    A busy machine does slow the nodes, so test_doctor.py has the rates, on a clock of its own.
    """
    findings = json.loads(output.splitlines()[-1])["findings"]
    errors = [finding["found"] for finding in findings if finding["level"] == "error"]
    assert [found for found in errors if not _SLOW.search(found)] == []
    assert code == int(bool(errors))
    return {finding["check"]: finding for finding in findings}
