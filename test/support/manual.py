"""The commands that a page of the manual tells its reader to type."""

import re
import shlex

from support.paths import ROOT


def typed_in(page):
    """Return each line's words. Launchers and `make demo` become `airhockey up`."""
    text = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(), re.DOTALL))
    text = re.sub(r"ros2 launch airhockey_policy (\w+)\.launch\.py", r"airhockey up \1", text)
    text = re.sub(r'make demo(?: ARGS="(.*?)")?', r"airhockey up sim viewer:=true \1", text)
    lines = text.replace("\\\n", " ").splitlines()
    return [words for line in lines if (words := shlex.split(line, comments=True))]
