"""The manual is true: its blocks run as they are typed, and its links lead somewhere.

manual_reader.py says what is done with each kind of block.
"""

import functools
import re
import shutil
import subprocess
import urllib.parse

import manual_stand_ins
import pytest
from manual_pages import PAGES, ROOT
from manual_programs import build, is_program, join_fragments
from manual_reader import Reader, without_comment
from test_readme import PROJECT

from reference.judges import CACHE

# All that is not run. A pattern matches the start of a command, or of a block that is not `sh`.
NOT_RUN = {
    # pattern: (why, where it is run)
    r"make (demo|test|mpi)$": ("builds the project", ".ci/run, which installs MPI by itself"),
    r"make bench": ("builds the project, and takes minutes", "test_benchmarks.py has its parts"),
    r"make cartpole-policy$": ("trains with Brax for minutes", "nowhere"),
    r"make install |cmake -S examples/robot ": ("builds the project", ".ci/check_packages.py"),
    r"make wheel |pip install |sudo apt install ": ("installs a package", ".ci/check_packages.py"),
    r"motoric sim /usr/share/\S+ --view$": ("needs the .deb and a window", "test_robot.py"),
    r"cmake_minimum_required": ("needs an installed library", "test_readme.py"),
    r"include\(FetchContent\)": ("builds the project", ".ci/check_packages.py"),
    r"git (clone|-C) ": ("needs the internet", ".ci/check_go2.py has copies of the files"),
    r"hf download ": ("needs the internet", ".ci/check_trunk.py"),
    r"cmake --preset fuzz |build/fuzz/": ("builds the project", "ctest replays the seeds"),
    r"server \{": ("needs nginx and a certificate", "nowhere"),
}

# A page that goes on from another begins with the runs that this left.
GOES_ON_FROM = {
    "docs/adapt.md": "docs/distill.md",
    "docs/data.md": "docs/distill.md",
    "docs/library.md": "docs/distill.md",
    "docs/sled.md": "docs/distill.md",
    "examples/sled/README.md": "docs/distill.md",
}

# In the place of what a command would have left, had it run in full.
STAND_INS = {
    "docs/adapt.md": manual_stand_ins.shoving_student,
    "docs/clips.md": manual_stand_ins.recordings,
    "docs/data.md": manual_stand_ins.imagenet_trunk,
    "docs/go2.md": manual_stand_ins.go2,
    "examples/cartpole/README.md": manual_stand_ins.brax_run,
    "examples/robot/README.md": manual_stand_ins.robot_programs,
}

BLOCKS = [block for page in PAGES.values() for block in page.blocks]


def parts_of(block):
    return block.commands() if block.language == "sh" else [block.text]


def is_run(part):
    return not any(re.match(pattern, without_comment(part)) for pattern in NOT_RUN)


LEFT_OUT = [part for block in BLOCKS for part in parts_of(block) if not is_run(part)]


@pytest.fixture(scope="module")
def follow(motoric, tmp_path_factory):
    """Follows a page once, and gives the folder that it leaves."""

    @functools.cache
    def fragments():
        blocks = [block for block in BLOCKS if block.language == "cpp" and not is_program(block)]
        program = tmp_path_factory.mktemp("fragments") / "fragments"
        return build("cpp", join_fragments(blocks), motoric.path.parent, program)

    @functools.cache
    def follow_page(name):
        folder = tmp_path_factory.mktemp("page")
        shutil.copytree(ROOT / "examples", folder / "examples")
        for link, target in {"build/motoric": motoric.path, ".cache/motoric": CACHE}.items():
            (folder / link).parent.mkdir()
            (folder / link).symlink_to(target)
        if name in GOES_ON_FROM:
            shutil.copytree(follow_page(GOES_ON_FROM[name]) / "runs", folder / "runs")
        with Reader(motoric.path, folder, fragments) as reader:
            if name in STAND_INS:
                STAND_INS[name](reader)
            for block in PAGES[name].blocks:
                try:
                    if parts := list(filter(is_run, parts_of(block))):
                        reader.follow(block, parts)
                except Exception as error:
                    error.add_note(f"in the block at {block}")
                    raise
        return folder

    return follow_page


@pytest.mark.parametrize("name", [name for name, page in PAGES.items() if page.blocks])
def test_a_page_can_be_followed(follow, name):
    follow(name)


def test_each_excuse_is_still_needed():
    for pattern in NOT_RUN:
        assert any(re.match(pattern, without_comment(part)) for part in LEFT_OUT), pattern


def test_no_command_hides_in_an_indented_block():
    for page in PAGES.values():
        for formula in page.formulas:
            assert not re.search(r"\b(motoric|make|import)\b", formula), page.name


def test_what_is_not_run_names_files_that_exist():
    text = "\n".join(LEFT_OUT)
    paths = re.findall(r"\b(?:examples|tests|tools)/[\w./-]+", text)
    assert paths
    assert [path for path in paths if not (ROOT / path).exists()] == []
    for preset in re.findall(r"--preset (\w+)", text):
        assert f'"name": "{preset}"' in (ROOT / "CMakePresets.json").read_text()


def test_the_cmake_project_is_the_one_that_test_readme_builds():
    assert PROJECT.lstrip() in LEFT_OUT


def test_each_make_target_exists():
    texts = LEFT_OUT + [span for page in PAGES.values() for span in page.spans]
    targets = {found[1] for text in texts if (found := re.match(r"make ([a-z][\w-]*)", text))}
    assert {"demo", "test"} < targets
    subprocess.run(["make", "--dry-run", *targets], cwd=ROOT, check=True, stdout=subprocess.DEVNULL)


def test_the_prose_has_each_command_and_flag_and_no_others(motoric):
    commands = set(re.findall(r"^  ([a-z]+)  ", motoric("--help").stdout, re.MULTILINE))
    helps = "".join(motoric(command, "--help").stdout for command in commands)
    prose = "\n".join(span for page in PAGES.values() for span in page.spans)
    of_others = r"^(make|pkg-config|tensorboard|--bind-to|--rounds|motoric (content|digests) 1).*"
    prose = re.sub(of_others, "", prose, flags=re.MULTILINE)
    assert set(re.findall(r"^motoric ([a-z]+)", prose, re.MULTILINE)) == commands
    flag = r"(?<![\w-])--[a-z][\w-]*"
    assert set(re.findall(flag, prose)) == set(re.findall(flag, helps))


@pytest.mark.parametrize("name", PAGES)
def test_links_and_anchors_resolve(name):
    page = PAGES[name]
    assert len(page.anchors) == len(page.headings), "two headings share an anchor"
    for link in map(urllib.parse.unquote, page.links):
        if link.startswith("https://"):
            continue
        path, _, anchor = link.partition("#")
        target = (page.folder / path).resolve() if path else ROOT / name
        assert target.exists(), link
        assert not anchor or anchor in PAGES[str(target.relative_to(ROOT))].anchors, link


def test_the_readme_lists_each_page_under_its_title():
    index = (ROOT / "README.md").read_text().partition("## Manual")[2]
    listed = sorted(re.findall(r"^\| \[(.*?)\]\((.*?)\)", index, re.MULTILINE))
    pages = [page for page in PAGES.values() if page.name.startswith("docs/")]
    assert listed == sorted((page.headings[0], page.name) for page in pages)
