"""A wheel built from the checkout holds everything that an installed bt_py needs."""

import importlib.metadata
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import pytest

ROOT = Path(__file__).resolve().parents[1]


def files_in(folder):
    return {
        path.relative_to(ROOT).as_posix()
        for path in (ROOT / folder).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    leftovers = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "install")
    source = shutil.copytree(ROOT, folder / "source", ignore=leftovers)
    # By way of a source archive, so that a file missing from either shows.
    command = [sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, source]
    build = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert build.returncode == 0, build.stdout + build.stderr
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as archive:
        yield archive


@pytest.fixture(scope="module")
def distribution(wheel):
    (metadata,) = (name for name in wheel.namelist() if name.endswith(".dist-info/METADATA"))
    return importlib.metadata.PathDistribution(zipfile.Path(wheel, metadata).parent)


@pytest.fixture(scope="module")
def prefix(wheel):
    """The files that go under the installation prefix, by their path there."""
    return {
        entry.filename.partition(".data/data/")[2]: entry
        for entry in wheel.infolist()
        if ".data/data/" in entry.filename
    }


def test_the_code_is_every_module_and_data_file_of_the_package(wheel):
    code = {name for name in wheel.namelist() if not name.startswith("bt_py-")}
    assert code == files_in("bt_py") | files_in("bt_py_pytest")
    assert "bt_py/py.typed" in code


def test_launch_config_and_deploy_files_are_shared(prefix):
    shared = {name.removeprefix("share/bt_py/") for name in prefix if "share/bt_py/" in name}
    assert shared == {"package.xml", *files_in("launch"), *files_in("config"), *files_in("deploy")}


def test_ros_can_find_the_package_and_its_executables(prefix):
    assert "share/ament_index/resource_index/packages/bt_py" in prefix
    for name in ("bt_executor", "bt_navigator"):
        mode = prefix[f"lib/bt_py/{name}"].external_attr >> 16
        assert mode & 0o100, f"{name} is not executable"


def test_entry_points(distribution):
    assert {(point.group, point.name, point.value) for point in distribution.entry_points} == {
        ("console_scripts", "bt_py", "bt_py.cli:main"),
        ("console_scripts", "bt_executor", "bt_py.executor.main:main"),
        ("console_scripts", "bt_navigator", "bt_py.nav2.main:main"),
        ("pytest11", "bt_py", "bt_py_pytest.plugin"),
    }


def test_pip_and_ros_see_the_same_version(distribution):
    assert distribution.version == ElementTree.parse(ROOT / "package.xml").findtext("version")


def test_pip_requires_only_yaml(distribution):
    required = {line.partition(">")[0] for line in distribution.requires if "extra" not in line}
    assert required == {"PyYAML"}
