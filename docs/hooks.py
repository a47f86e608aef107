"""MkDocs hooks: the reference, pages from outside docs/, and formulas that need no script."""

import html
import importlib
import logging
import posixpath
import re
from collections import defaultdict
from pathlib import Path

import gymnasium as gym
from latex2mathml.converter import convert
from mkdocs.structure.files import File

from courier_gym.envs.catalog import ENVS

ROOT = Path(__file__).parent.parent
OUTSIDE_PAGES = {"README.md": "index.md", "CHANGELOG.md": "changelog.md"}
LINK = re.compile(r"(?<=\]\()(?!\w+:)[^)#\s]+(?=[)#])")
EXPORT = re.compile(r"^from \.(\w+).* as (\w+)$", re.MULTILINE)
FORMULA = re.compile(r'(<(span|div) class="arithmatex">)\\[(\[](.*?)\\[)\]](?=</\2>)', re.DOTALL)
# The reference page of a top-level name, by the part of the package that defines it.
SUBJECTS = {
    "envs": "Environments",
    "scenarios": "Scenarios",
    "sim": "Observation columns",
    "policies": "Agents",
    "evaluation": "Evaluation",
    "reports": "Evaluation",
    "fitting": "Fitting",
    "operations": "Fitting",
    "pipeline": "Fitting",
    "errors": "Errors",
}
MODULES = {"couriers_v0": "PettingZoo", "models": "Models", "fitting.log": "Order logs", "toolkit": "Toolkit"}

log = logging.getLogger("mkdocs.hooks")
generated = {}  # each added page's text, by its path in the site


def on_config(config):
    sections = {title: pages for section in config.nav for title, pages in section.items()}
    generated.clear()
    for title, text in reference_pages().items():
        page = f"reference/{title.lower().replace(' ', '-')}.md"
        generated[page] = f"# {title}\n\n{text}"
        sections["Reference"].append(page)
    for path in linked_files():
        language = Path(path).suffix[1:] or "text"
        generated[site_path(path)] = f"# {path}\n\n````{language}\n{read(path)}````\n"
        sections["Files"].append(site_path(path))


def on_files(files, config):
    for page, text in (generated | {page: read(path) for path, page in OUTSIDE_PAGES.items()}).items():
        files.append(File.generated(config, page, content=text))
    return files


def on_page_markdown(markdown, page, **_):
    """Links are written to work in the repository, where the README is not beside the other pages."""
    own = page.file.src_uri
    source = next((path for path, name in OUTSIDE_PAGES.items() if name == own), f"docs/{own}")

    def in_site(link):
        return posixpath.relpath(site_path(link_target(source, link[0])), posixpath.dirname(own) or ".")

    return markdown if own in generated else LINK.sub(in_site, markdown)


def on_page_content(content, page, **_):
    """LaTeX becomes MathML, which browsers draw by themselves."""

    def mathml(formula):
        latex = html.unescape(formula[3]).replace("{aligned}", "{align*}")  # its name in latex2mathml
        converted = convert(latex, display="block" if formula[2] == "div" else "inline")
        if unknown := re.findall(r"\\[a-zA-Z]+|&(?=<)", converted):
            log.warning("%s: latex2mathml does not know %s", page.file.src_uri, ", ".join(unknown))
        return formula[1] + converted

    return FORMULA.sub(mathml, content)


def read(path):
    return (ROOT / path).read_text(encoding="utf-8")


def link_target(page, link):
    return posixpath.normpath(posixpath.join(posixpath.dirname(page), link))


def site_path(path):
    if path.startswith("docs/"):
        return path.removeprefix("docs/")
    return OUTSIDE_PAGES.get(path, f"files/{path}.md")


def linked_files():
    """The examples and other files of the repository that some page links to."""
    pages = [*OUTSIDE_PAGES, *(path.relative_to(ROOT).as_posix() for path in ROOT.glob("docs/**/*.md"))]
    targets = {link_target(page, link) for page in pages for link in LINK.findall(read(page))}
    return sorted(
        path for path in targets if site_path(path).startswith("files/") and (ROOT / path).is_file()
    )


def entry(module, name):
    thing = getattr(importlib.import_module(module), name)
    members = ", ".join(f"`{member}`" for member in getattr(thing, "__members__", ()))
    return f"::: {module}.{name}\n\n" + f"In order: {members}.\n\n" * bool(members)


def entries(module, names):
    """Functions come before the types that they return."""
    return "".join(entry(module, name) for name in sorted(names, key=lambda name: (name[0].isupper(), name)))


def reference_pages():
    by_subject = defaultdict(list, {subject: [] for subject in SUBJECTS.values()})
    for part, name in EXPORT.findall(read("courier_gym/__init__.pyi")):
        by_subject[SUBJECTS.get(part, part.capitalize())].append(name)
    pages = {
        subject: f"These names are in `courier_gym`.\n\n{entries('courier_gym', names)}"
        for subject, names in by_subject.items()
    }
    pages["Environments"] += "`gym.make` and `gym.make_vec` build the classes below.\n\n" + "".join(
        entry(*entry_point.split(":"))
        for spec in map(gym.spec, ENVS)
        for entry_point in (spec.entry_point, spec.vector_entry_point)
        if entry_point
    )
    for name, title in MODULES.items():
        module = importlib.import_module(f"courier_gym.{name}")
        introduction = f"{module.__doc__}\n\nThese names are in `{module.__name__}`.\n\n"
        pages[title] = introduction + entries(module.__name__, module.__all__)
    pages["PettingZoo"] += entries("courier_gym.couriers_v0", ["CouriersEnv"])
    return pages
