"""Builds bt_py, for colcon and for pip."""

from pathlib import Path

from setuptools import find_packages, setup


def shared(pattern: str) -> list[tuple[str, list[str]]]:
    """Place the matching files under share/bt_py, each in the folder it has here."""
    return [
        (f"share/bt_py/{path.parent.as_posix()}", [path.as_posix()])
        for path in sorted(Path().glob(pattern))
        if path.is_file() and "__pycache__" not in path.parts
    ]


setup(
    python_requires=">=3.10",
    packages=find_packages(include=["bt_py", "bt_py.*", "bt_py_pytest"]),
    package_data={"": ["py.typed"], "bt_py.monitor": ["web/*", "web/*/*"]},
    include_package_data=False,
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/bt_py"]),
        ("share/bt_py", ["package.xml"]),
        # Console scripts go to bin/, so that they are on PATH; these forward to them.
        ("lib/bt_py", ["resource/bt_executor", "resource/bt_navigator"]),
        *shared("launch/*.launch.py"),
        *shared("config/**/*"),
        *shared("deploy/*"),
    ],
    install_requires=["PyYAML>=5.4"],
    extras_require={
        "groot2": ["msgpack>=1.0", "pyzmq>=22"],
        "test": ["build", "hypothesis", "lxml", "pytest", "pytest-timeout"],
    },
    entry_points={
        "console_scripts": [
            "bt_py = bt_py.cli:main",
            "bt_executor = bt_py.executor.main:main",
            "bt_navigator = bt_py.nav2.main:main",
        ],
        "pytest11": ["bt_py = bt_py_pytest.plugin"],
    },
    zip_safe=False,
)
