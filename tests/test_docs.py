import re
import subprocess
import sys
from pathlib import Path

import pytest

from vsmemory import Settings
from vsmemory.advisors.settings import MemoryAdvisorSettings, RagAdvisorSettings, SummaryAdvisorSettings
from vsmemory.memory.summary import SummarySettings

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
PRELUDE = (
    f"import sys; sys.path.append({str(ROOT)!r})\nfrom tests.scripted import ScriptedModel\nmodel = ScriptedModel()\n"
)


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.S | re.M)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_a_pages_examples_run_from_top_to_bottom(page, environment, tmp_path):
    program = PRELUDE + "\n".join(examples(page))
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_every_setting_is_documented():
    page = (ROOT / "docs" / "settings.md").read_text()
    kinds = (Settings, MemoryAdvisorSettings, RagAdvisorSettings, SummaryAdvisorSettings, SummarySettings)
    assert [name for kind in kinds for name in kind.model_fields if f"`{name}`" not in page] == []
