"""Builds the package: the library and the program by cargo, and cffi's module from the header.

A wheel holds no code that is compiled against Python, so one serves every version.
`MERCER_PREBUILT` names a folder that already has the library and the program, and
`MERCER_PLATFORM` the wheel's platform tag, if those are for another or an older system.
"""

import os
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

import cffi
from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.plugin.interface import MetadataHookInterface

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

HERE = Path(__file__).resolve().parent
# The source package has its own copy of the crate.
CRATE = HERE / "rust" if (HERE / "rust").is_dir() else HERE.parents[1]
LICENSES = ("LICENSE-APACHE", "LICENSE-MIT")
SOURCES = ("Cargo.lock", "Cargo.toml", "build.rs", "cbindgen.toml", "include", "src", *LICENSES)
PLATFORM = re.sub(r"[-.]", "_", os.environ.get("MERCER_PLATFORM") or sysconfig.get_platform())
IS_WINDOWS, IS_MACOS = PLATFORM.startswith(("win", "mingw")), PLATFORM.startswith("macosx")
LIBRARY = "mercer.dll" if IS_WINDOWS else "libmercer.dylib" if IS_MACOS else "libmercer.so"
# Under its built name, Python would take it for an extension module.
INSTALLED = LIBRARY.replace(".so", ".so.1")
PROGRAM = "mercer.exe" if IS_WINDOWS else "mercer"


class Metadata(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        package = tomllib.loads((CRATE / "Cargo.toml").read_text("utf-8"))["package"]
        metadata.update({key: package[key] for key in ("version", "description", "license")})


class Build(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.scratch = tempfile.TemporaryDirectory()
        if self.target_name == "sdist":
            build_data["force_include"] |= {str(CRATE / name): f"rust/{name}" for name in SOURCES}
            return
        built = Path(os.environ.get("MERCER_PREBUILT") or compile_crate()).resolve()
        folder = HERE / "src/mercer" if version == "editable" else Path(self.scratch.name)
        write_declarations(folder / "_ffi.py")
        # A process may have the old file mapped, so it must not be overwritten in place.
        (folder / INSTALLED).unlink(missing_ok=True)
        shutil.copy(built / LIBRARY, folder / INSTALLED)
        if version != "editable":
            build_data["force_include"][str(folder)] = "mercer"
        build_data["shared_scripts"][str(built / PROGRAM)] = PROGRAM
        build_data["extra_metadata"] |= {str(CRATE / name): name for name in LICENSES}
        # Cargo builds for one processor, though this Python may have been built for two.
        tag = PLATFORM.replace("universal2", platform.machine())
        tag = re.sub(r"10_\d+_arm", "11_0_arm", tag)
        build_data.update(pure_python=False, tag=f"py3-none-{tag}")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()


def compile_crate() -> Path:
    """Builds the library and the program, and returns their folder."""
    cargo = shutil.which(os.environ.get("CARGO", "cargo"))
    if cargo is None:
        raise SystemExit("Building Mercer from source needs Rust's cargo on the PATH.")
    profile = os.environ.get("MERCER_PROFILE", "release")
    target = Path(os.environ.get("CARGO_TARGET_DIR", CRATE / "target")).resolve()
    command = [cargo, "build", "--locked", "--features", "gpu", "--profile", profile]
    subprocess.run([*command, "--target-dir", str(target)], cwd=CRATE, check=True)
    return target / ("debug" if profile == "dev" else profile)


def write_declarations(path: Path) -> None:
    """Writes the module through which cffi calls all that `mercer.h` declares."""
    header = (CRATE / "include/mercer.h").read_text("utf-8")
    # cffi has no preprocessor, and understands only those directives that define a number.
    header = re.sub(r"#ifdef __cplusplus.*?#endif", "", header, flags=re.DOTALL)
    header = re.sub(r"^#(?!define \w+ \d+$).*", "", header, flags=re.MULTILINE)
    builder = cffi.FFI()
    builder.cdef(header)
    builder.set_source("mercer._ffi", None)
    builder.emit_python_code(str(path))
