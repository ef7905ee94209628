import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

import coversweep as cs
from coversweep.cli import main
from coversweep.reporting.reproduction.study import shipped
from coversweep.tasks.observers.registry import BUILT_IN
from tests.support import ROOT, code_blocks, shell_environment

PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("deploy/**/*.md")]


def test_the_tutorial_runs_as_written(processes):
    shutil.copytree(ROOT / "examples", "examples")
    Path("sweep.toml").write_text(*code_blocks("docs/tutorial.md", "toml"))
    said = processes.run("-c", "".join(code_blocks("docs/tutorial.md", "python")), command=[sys.executable])
    assert re.search(r"N_half +index +low +high", said)
    said = processes.run(
        "-ec", "".join(code_blocks("docs/tutorial.md", "sh")), command=["bash"], env=shell_environment()
    )
    assert "50.0000% Aspen 13" in said
    assert all(Path(name).exists() for name in ("mine.png", "sweep.pdf", "report.html"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere_and_commands_parse(page):
    for target in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text()):
        assert (page.parent / target).exists(), target
    for line in re.findall(r"^coversweep ([^#\n]*)", "".join(code_blocks(page, "sh")), re.MULTILINE):
        name, *arguments = shlex.split(line)
        main.commands[name].make_context(name, arguments)


def test_the_references_name_every_command_function_and_setting():
    commands, api, spec = ((ROOT / "docs" / f"{page}.md").read_text() for page in ("commands", "api", "spec"))
    assert all(f"`{name}" in commands for name in main.commands)
    assert all(name in api for name in dir(cs) if name != "__version__")
    assert all(
        f"`{name}" in spec
        for kinds in BUILT_IN.values()
        for kind in kinds.values()
        for name in (kind.kind, *kind.model_fields)
    )


def test_every_shipped_spec_is_valid():
    specs = [shipped(path.stem) for path in ROOT.glob("coversweep/specs/*.toml")] + list(ROOT.glob("examples/*.toml"))
    assert min(cs.plan(spec).outcomes for spec in specs) > 0
