import re
import subprocess
import sys

import pytest

from airhockey_policy.bringup.arguments import MODES, parse_assignments
from airhockey_policy.cli.main import build_parser
from support.manual import typed_in
from support.paths import ROOT

PAGES = sorted(page for folder in (".", "models", "docs") for page in (ROOT / folder).glob("*.md"))


def test_the_parameter_reference_is_current():
    made = subprocess.check_output(
        [sys.executable, ROOT / "docs/parameters.py"], text=True, timeout=60
    )
    assert made == (ROOT / "docs/parameters.md").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_to_a_section_find_its_heading(page):
    def anchors(file):
        headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
        return [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]

    links = re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)", page.read_text())
    assert [(f, a) for f, a in links if a not in anchors(page.parent / f if f else page)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_command_has_flags_and_launch_arguments_that_exist(page):
    parser = build_parser()
    for words in (words[1:] for words in typed_in(page) if words[0] == "airhockey"):
        options = parser.parse(words)
        if words[0] == "up":
            assert set(parse_assignments(options.arguments)) <= set(MODES[options.mode])


def test_the_python_page_runs_as_written():
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    names = {}
    for block in blocks:
        exec(block, names)
    assert (names["controller"].state, names["action"].shape) == ("stopped", (2,))
    assert names["info"]["outcome"] == "returned"
