"""Every public name is documented in full, its examples run, and the site builds."""

import ast
import doctest
import inspect
import re
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup
from numpydoc.docscrape import NumpyDocString

from manual.__main__ import build
from manual.reference import PUBLIC, own_methods

CLASSES = {name: public for name, public in PUBLIC.items() if inspect.isclass(public)}
METHODS = {
    f"{name}.{method_name}": method
    for name, kind in CLASSES.items()
    for method_name, method in own_methods(kind).items()
}
TABLES = {"X", "A", "B", "rows"}


def sections(public):
    return NumpyDocString(inspect.cleandoc(public.__doc__ or ""))


@pytest.mark.parametrize("name", PUBLIC)
def test_examples_run_as_written(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, {}, name, None, None)
    result = doctest.DocTestRunner(verbose=False).run(examples)
    assert result.attempted and not result.failed


@pytest.mark.parametrize("name", PUBLIC | METHODS)
def test_parameters_have_their_defaults_and_results_their_shapes(name):
    public = (PUBLIC | METHODS)[name]
    parsed, signature = sections(public), inspect.signature(public)
    types = {entry.name: entry.type for entry in parsed["Parameters"]}
    parameters = [each for each in signature.parameters.values() if each.name != "self"]
    assert parsed["Summary"] and set(types) == {each.name for each in parameters}
    for each in parameters:
        if each.default is not each.empty:
            assert ast.literal_eval(types[each.name].partition("default=")[2]) == each.default
        if each.name in TABLES:
            assert "of shape" in types[each.name]
    assert parsed["Returns"] or signature.return_annotation in (None, "None")
    for entry in parsed["Returns"] + parsed["Attributes"]:
        assert "of shape" in entry.type or not re.search("ndarray|DataFrame", entry.type)


@pytest.mark.parametrize("name", CLASSES)
def test_a_class_names_its_source_and_shows_every_method(name):
    parsed = sections(CLASSES[name])
    if hasattr(CLASSES[name], "fit"):
        assert parsed["References"] or "follows no paper" in " ".join(parsed["Notes"])
    assert parsed["Attributes"] or not hasattr(CLASSES[name], "fit")
    for method_name, method in own_methods(CLASSES[name]).items():
        assert f".{method_name}(" in "\n".join([*parsed["Examples"], method.__doc__])


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")  # MyST's use of Sphinx
def test_the_site_builds_with_no_broken_link_and_nothing_from_the_network(tmp_path):
    assert build(tmp_path) == 0
    assert 'id="commonspace.Monitor.p_values"' in (tmp_path / "api/Monitor.html").read_text("utf-8")
    assert "<strong>offset_</strong>" in (tmp_path / "api/SVDD.html").read_text("utf-8")
    for name in "index", "docs/detector", "docs/mssvdd", "api/MSSVDD", "reports/index":
        page = tmp_path / f"{name}.html"
        for tag in BeautifulSoup(page.read_text("utf-8"), "html.parser").select("[href], [src]"):
            address = urlsplit(tag.get("href") or tag.get("src") or "")
            if address.netloc:
                assert tag.name == "a"
            else:
                assert (page.parent / unquote(address.path)).exists(), address.path
