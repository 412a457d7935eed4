"""The manual cannot drift from the code."""

import re
import shutil

import pytest
from typer.main import get_command

from agents.runtime.policy import AGENTS
from bot.chat.commands import COMMANDS
from bot.cli.app import app
from bot.settings import Settings, load_settings
from bot.settings.loading import setting_names
from tests.shared import ROOT

EXAMPLE = dict(re.findall(r"^#?([A-Z_]+)=(.*)$", (ROOT / ".env.example").read_text(), re.MULTILINE))
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
REFERENCE = (ROOT / "docs/commands.md").read_text().replace("\\|", "|")


def test_the_example_lists_every_setting():
    one_agent_stands_for_all = tuple(f"VETODESK_{agent.upper()}_" for agent in AGENTS if agent != "risk")
    per_agent = re.compile(f"({'|'.join(one_agent_stands_for_all)})(MODEL|API_KEY|BASE_URL)")
    assert set(EXAMPLE) == {name for name in setting_names() if not per_agent.fullmatch(name)}


def test_the_example_loads_and_shows_the_real_defaults(monkeypatch, tmp_path):
    for name in EXAMPLE:
        monkeypatch.delenv(name, raising=False)
    shutil.copy(ROOT / ".env.example", tmp_path / ".env")
    usual = load_settings()
    (tmp_path / ".env").write_text(
        "\n".join(f"{name}={value}" for name, value in EXAMPLE.items() if not name.endswith("_PORT"))
    )
    shown = load_settings()
    with_default = [name for name in Settings.model_fields if getattr(usual, name) not in (None, (), {})]
    assert {name: getattr(shown, name) for name in with_default} == {
        name: getattr(usual, name) for name in with_default
    }


def test_the_reference_lists_exactly_the_chat_commands():
    ours = REFERENCE.partition("## Coming from freqtrade")[0]
    listed = re.findall(r"^\| `/([^`]+)` \| ([^|]+) \|", ours, re.MULTILINE)
    assert listed == [(f"{c.name} {c.usage}".strip(), c.summary) for c in COMMANDS.values() if c.summary]


def subcommands(group, prefix="vetodesk"):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from subcommands(command, f"{prefix} {name}")
        else:
            yield (
                f"{prefix} {name}",
                {flag for p in command.params for flag in p.opts if flag.startswith("--")},
            )


def test_the_reference_lists_exactly_the_command_line():
    rows = re.findall(r"^\| `(vetodesk(?: [a-z]+)+)([^`]*)`", REFERENCE, re.MULTILINE)
    assert {name: set(re.findall("--[a-z-]+", rest)) for name, rest in rows} == dict(
        subcommands(get_command(app))
    )


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_a_page_names_only_what_exists(page):
    text = page.read_text()
    assert set(re.findall(r"\bVETODESK_[A-Z_]*[A-Z]\b", text)) <= set(setting_names())
    for path in re.findall(r"`((?:bot|agents|storage|trading|market|tests|deploy|docs)/[\w./]*)`", text):
        assert (ROOT / path).exists(), path
    for module in re.findall(r"python -m (benchmarks\.\w+)", text):
        assert (ROOT / f"{module.replace('.', '/')}.py").exists(), module
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_readme_leads_to_every_page():
    assert {f"docs/{page.name}" for page in PAGES[1:]} <= set(
        re.findall(r"docs/[\w-]+\.md", PAGES[0].read_text())
    )


async def test_the_readmes_call_and_card_are_the_demos_first(vetodesk):
    block = re.search(r"```\n.*?\n\n(🚀.*?)\n +\[", PAGES[0].read_text(), re.DOTALL)[1]
    shown = (await vetodesk("demo", typed=["q"])).text.replace("│ ", "")
    parts = [" ".join(part.split()) for line in block.splitlines() for part in (line[:25], line[25:])]
    assert len(parts) == 12 and [part for part in parts if part not in shown] == []
