import importlib.util
import inspect
import re
import subprocess
import sys

import pytest

import airhockey_policy
from airhockey_policy.bringup.arguments import MODES, parse_assignments
from airhockey_policy.cli.main import build_parser
from support.manual import typed_in
from support.paths import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("models/*.md"), *ROOT.glob("docs/**/*.md")])


def test_the_parameter_reference_is_current():
    made = subprocess.check_output(
        [sys.executable, ROOT / "docs/parameters.py"], text=True, timeout=60
    )
    assert made == (ROOT / "docs/reference/parameters.md").read_text()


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


def test_every_page_is_linked_from_an_index():
    indexes = ROOT / "README.md", ROOT / "docs/evidence/README.md"
    links = ((index, re.findall(r"\]\(([^)#]+\.md)", index.read_text())) for index in indexes)
    linked = {(index.parent / link).resolve() for index, found in links for link in found}
    assert set(PAGES) - linked <= {ROOT / "README.md"}


def test_the_public_python_names_exist_with_the_arguments_that_are_listed():
    page = (ROOT / "docs/reference/python.md").read_text()
    rows = re.findall(r"^\| (`[\w(][^-|]*) \| `(airhockey_policy[\w.]*)` \|", page, re.MULTILINE)
    listed = set()
    for cell, module in rows:
        for name, arguments in re.findall(r"`(\w+)(?:\((.*?)\))?`", cell):
            listed.add(name)
            if name == "ForStableBaselines" and not importlib.util.find_spec("stable_baselines3"):
                continue
            found = getattr(importlib.import_module(module), name)
            if arguments:
                names = [re.search(r"\w+", argument)[0] for argument in arguments.split(",")]
                assert names == list(inspect.signature(found).parameters)
    assert listed > set(airhockey_policy.__all__)
