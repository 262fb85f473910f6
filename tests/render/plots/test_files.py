import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from nearwood import InputError, plot_curves, save_plot


def curve():
    return plot_curves([1, 2, 3], {"a": [0.1, 0.5, 0.4]}, "k", "Error")


@pytest.mark.parametrize(("suffix", "start"), [("pdf", b"%PDF"), ("PNG", b"\x89PNG"), ("svg", b"<?xml")])
def test_the_same_plot_gives_the_same_bytes(tmp_path, monkeypatch, suffix, start):
    paths = [tmp_path / f"{name}.{suffix}" for name in "ab"]
    for seconds, path in enumerate(paths):
        monkeypatch.setenv("SOURCE_DATE_EPOCH", str(seconds * 10**6))
        save_plot(curve(), path)
    assert paths[0].read_bytes() == paths[1].read_bytes()
    assert paths[0].read_bytes().startswith(start)


def test_every_reference_in_an_svg_has_its_target(tmp_path):
    save_plot(curve().figure, tmp_path / "a.svg")
    ids = {element.get("id") for element in ElementTree.parse(tmp_path / "a.svg").iter()}
    assert set() < set(re.findall(r'(?:url\(|href=")#([^")]+)', (tmp_path / "a.svg").read_text())) <= ids


def test_another_suffix_is_refused_and_the_old_file_stays(tmp_path):
    (tmp_path / "data.csv").write_text("kept")
    with pytest.raises(InputError, match=r"\.pdf, \.png or \.svg"):
        save_plot(curve(), tmp_path / "data.csv")
    assert (tmp_path / "data.csv").read_text() == "kept"


def test_plotting_leaves_matplotlib_as_it_was(tmp_path):
    program = """if True:
        import sys, nearwood
        import nearwood.render.palette, nearwood.render.plots.figure_files
        nearwood.describe([[1, 2], [3, 4]])
        assert "matplotlib" not in sys.modules and "sklearn" not in sys.modules
        import matplotlib
        before = dict(dict.items(matplotlib.rcParams))
        nearwood.save_plot(nearwood.plot_lines([[1, 2], [3, 4]]), "a.svg")
        assert dict(dict.items(matplotlib.rcParams)) == before and "matplotlib.pyplot" not in sys.modules
    """
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
