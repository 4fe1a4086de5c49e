"""Makes a site of pages that are written to be read in the repository.

It adds the pages from outside `docs`, the source files that pages link to, and the references for C
and Python. It also turns formulas into MathML, which a browser shows with no script.
"""

import html
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

from latex2mathml.converter import convert
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).parents[2]

# The site's page for each of these files of the repository.
PAGES = {
    "README.md": "index.md",
    "CHANGELOG.md": "changelog.md",
    "CONTRIBUTING.md": "contributing.md",
    "benches/README.md": "benchmark.md",
}
HEADER, C_REFERENCE = "include/mercer.h", "c-reference.md"
PYTHON_MODULES = ("mercer", "mercer.svm", "mercer.calibration", "mercer.bounds")
LANGUAGES = {".c": "c", ".cpp": "cpp", ".py": "python", ".rs": "rust"}

LINK = re.compile(r"(?<=\]\()[\w./-]+(?=[#)])")


def target_of(link: str, source: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(source), link))


def page_of(path: str) -> str:
    if path.startswith("docs/"):
        return path.removeprefix("docs/")
    return C_REFERENCE if path == HEADER else PAGES.get(path, f"source/{path}.md")


def read(path: str) -> str:
    return (ROOT / path).read_text(encoding="utf-8")


def prose(comment: str) -> str:
    """A C comment as Markdown, in which `*` outside backquotes is still a product."""
    text = re.sub(r"^// ?", "", comment, flags=re.MULTILINE)
    return re.sub(r"(`[^`]*`)|\*", lambda found: found[1] or r"\*", text)


def c_reference() -> Iterator[str]:
    """The header's rules, and then its sections, each with an entry for each declaration."""
    rules, *sections = re.split(r"^// -{20,}\n", read(HEADER), flags=re.MULTILINE)
    yield "# C reference"
    yield f"This page is made from `{HEADER}`. [The guide](c.md) has whole programs."
    yield prose(rules.split("\n\n")[0])
    for introduction, body in zip(sections[::2], sections[1::2], strict=True):
        text = prose(introduction)
        title = re.split(r"[.:]\s", text, maxsplit=1)[0]
        yield "## " + " ".join(title.split())
        if text.strip() != f"{title}.":
            yield text
        for item in body.split("#ifdef __cplusplus")[0].strip().split("\n\n"):
            found = re.fullmatch(r"((?://.*\n)*)((?s:.*))", item)
            assert found
            comment, code = found.groups()
            name = re.search(r"(?<=#define )\w+|\w+(?=\)?\(|;)", code)
            if not name:
                raise ValueError(f"{HEADER} has an item that declares nothing: {item}")
            yield f"#### {name[0]}\n\n```c\n{code}\n```\n\n{prose(comment)}"


def python_reference() -> Iterator[str]:
    yield "# Python reference"
    yield "This page is made from the package's docstrings. [The guide](python.md) has examples."
    yield from (f"::: {module}" for module in PYTHON_MODULES)


def on_files(files: Files, config: MkDocsConfig) -> Files:
    pages = [*PAGES, *(f"docs/{page.src_uri}" for page in files.documentation_pages())]
    linked = {target_of(link, page) for page in pages for link in LINK.findall(read(page))}
    added = {page: read(path) for path, page in PAGES.items()}
    for path in linked:
        if page_of(path).startswith("source/"):
            language = LANGUAGES.get(Path(path).suffix, "text")
            heading = f"---\nsearch:\n  exclude: true\n---\n\n# {path}"
            added[page_of(path)] = f"{heading}\n\n````{language}\n{read(path)}````\n"
    added[C_REFERENCE] = "\n\n".join(c_reference())
    added["python-reference.md"] = "\n\n".join(python_reference())
    added["style.css"] = read("docs/site/style.css")
    for name, content in added.items():
        files.append(File.generated(config, name, content=content))
    return files


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    name = page.file.src_uri
    if name.startswith("source/"):
        return markdown
    source = next((path for path in PAGES if PAGES[path] == name), f"docs/{name}")
    markdown = LINK.sub(lambda link: page_of(target_of(link[0], source)), markdown)
    return re.sub(r"^(```\w+) no-run$", r"\1", markdown, flags=re.MULTILINE)


def mathml(escaped: str, display: str) -> str:
    formula: str = convert(html.unescape(escaped), display=display)
    # The converter leaves a command that it does not know as it is.
    if "\\" in formula:
        raise ValueError(f"This formula has an unknown command: {escaped}")
    return formula


def on_page_content(content: str, **_: object) -> str:
    content = re.sub(r"\$<code>([^<]*)</code>\$", lambda found: mathml(found[1], "inline"), content)
    return re.sub(r'(?<=<div class="math">)[^<]*', lambda found: mathml(found[0], "block"), content)
