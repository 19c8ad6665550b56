import re
import subprocess
import sys

import pytest

from support.paths import ROOT

PAGES = [ROOT / "README.md", ROOT / "models/README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_parameter_reference_is_current():
    made = subprocess.check_output(
        [sys.executable, ROOT / "docs/parameters.py"], text=True, timeout=60
    )
    assert made == (ROOT / "docs/parameters.md").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []
