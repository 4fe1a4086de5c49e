"""Usage: vendor.py PACKAGE

Gives an unpacked R source package the crates that it compiles, so that it installs offline, and
credits their authors. Cargo wants every crate that a manifest names, even one for another system or
for the command line, so those names are taken out of the manifests.
"""

import json
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path
from typing import Any

import tomlkit

# The systems that R runs on.
TARGETS = (
    "aarch64-apple-darwin",
    "aarch64-unknown-linux-gnu",
    "x86_64-apple-darwin",
    "x86_64-pc-windows-gnu",
    "x86_64-unknown-linux-gnu",
)
FEATURES = ("--locked", "--no-default-features", "--features=capi,files")
UNUSED_FILES = shutil.ignore_patterns(".*", "*.csv", "*.orig", "*.po", "Cargo.lock", "benches")


def cargo(crate: Path, *arguments: str) -> str:
    return subprocess.check_output(["cargo", *arguments], cwd=crate, text=True)


def compiled_packages(crate: Path) -> list[dict[str, Any]]:
    targets = [f"--target={target}" for target in TARGETS]
    tree = cargo(crate, "tree", *FEATURES, *targets, "--edges=normal,build", "--prefix=none")
    used = {tuple(line.split()[:2]) for line in tree.splitlines()}
    packages = json.loads(cargo(crate, "metadata", "--format-version=1", *FEATURES))["packages"]
    return [p for p in packages if p["source"] and (p["name"], f"v{p['version']}") in used]


def prune_manifest(path: Path, compiled: set[str]) -> None:
    """Leaves only the dependencies that are `compiled`, and no target but the library."""
    manifest = tomlkit.parse(path.read_text("utf-8")).unwrap()
    removed, kept = set(), set()
    for scope in (manifest, *manifest.get("target", {}).values()):
        scope.pop("dev-dependencies", None)
        for table in (scope.get("dependencies", {}), scope.get("build-dependencies", {})):
            for name, entry in list(table.items()):
                if (name if isinstance(entry, str) else entry.get("package", name)) not in compiled:
                    removed.add(name)
                    del table[name]
            kept |= set(table)
    features = manifest.setdefault("features", {})
    for enabled in features.values():
        names = {item: item.removeprefix("dep:").split("/")[0].rstrip("?") for item in enabled}
        enabled[:] = [item for item in enabled if names[item] == item or names[item] in kept]
    # An optional dependency is also a feature, which others may still ask for.
    manifest["features"] = {name: [] for name in sorted(removed)} | features
    for kind in ("bench", "example", "test"):
        manifest.pop(kind, None)
    # Cargo would warn of each crate that is named there and is gone.
    manifest.get("profile", {}).pop("dev", None)
    path.write_text(tomlkit.dumps(manifest), "utf-8")


def credit(package: dict[str, Any]) -> str:
    authors = ", ".join(name.split(" <")[0] for name in package["authors"]) or "Its contributors"
    lines = [f"{package['name']} {package['version']}", authors, package["license"]]
    return "\n  ".join(filter(None, [*lines, package["repository"]]))


def main(package: Path) -> None:
    crate = package / "src/rust"
    vendor, packages = crate / "vendor", compiled_packages(crate)
    compiled = {found["name"] for found in packages}
    for found in packages:
        source = Path(found["manifest_path"]).parent
        copy = shutil.copytree(source, vendor / source.name, ignore=UNUSED_FILES)
        # The folders stay, as cbindgen's build lists them.
        for test in filter(Path.is_file, list(copy.glob("tests/**/*"))):
            test.unlink()
        prune_manifest(copy / "Cargo.toml", compiled)
        (copy / ".cargo-checksum.json").write_text('{"files": {}}')
    prune_manifest(crate / "Cargo.toml", compiled)
    (vendor / "config.toml").write_text(
        'source.crates-io.replace-with = "vendored"\nsource.vendored.directory = "vendor"\n'
    )
    (crate / "Cargo.lock").unlink()
    cargo(crate, "generate-lockfile", "--offline", "--config=vendor/config.toml")
    with tarfile.open(crate / "vendor.tar.xz", "w:xz", preset=3) as archive:
        archive.add(vendor, "vendor")
    shutil.rmtree(vendor)

    heading = "The crates in src/rust/vendor.tar.xz, with their authors, licences and homes:"
    (package / "inst").mkdir(exist_ok=True)
    credits = "\n\n".join([heading, *map(credit, packages)])
    (package / "inst/AUTHORS").write_text(credits + "\n", "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
