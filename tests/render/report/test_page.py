import numpy as np
import pandas as pd
import pytest
from browser import CHROMIUM, chromium

from nearwood.api.reporting import report
from nearwood.render.report.page_tables import matrix

TARGET = "</title><i>class</i>"
COLUMNS = ['<img src="x.png" alt="a">', "</pre></svg><u>{{ 6 * 7 }}&amp;", "w" * 300]
LABELS = ["<script>document.title = 'ran'</script>", '"><u>b</u>', "long " * 40]


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip("chromium is not on the PATH")
    with chromium() as running:
        yield running


@pytest.fixture(scope="module")
def marked_up(tmp_path_factory):
    rng = np.random.default_rng(0)
    codes = rng.choice(3, 300, p=[0.6, 0.3, 0.1])
    values = [codes + rng.normal(scale=0.05, size=300), np.array(LABELS)[rng.integers(3, size=300)], rng.random(300)]
    codes[0] = (codes[0] + 1) % 3
    data = pd.DataFrame(dict(zip(COLUMNS, values, strict=True)) | {TARGET: np.array(LABELS)[codes]})
    path = tmp_path_factory.mktemp("report") / "report.html"
    return report(pd.concat([data, data[1:4]]), TARGET, output=path), path


@pytest.mark.parametrize("width", [320, 390, 1000, 1280])
def test_the_page_fits_needs_nothing_and_keeps_markup_as_text(browser, marked_up, width):
    (result, path), requests, messages = marked_up, [], []
    page = browser.new_page(viewport={"width": width, "height": 800}, offline=True)
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: messages.append(message.text))
    page.goto(path.as_uri())

    assert (requests, messages) == ([path.as_uri()], [])
    assert page.locator("script, img, u").count() == 0
    assert page.title() == f"Predicting {TARGET} · nearwood report"
    assert page.locator("#command").inner_text() == result.command
    assert [notice.kind for notice in result.notices] == ["giveaway", "imbalance", "duplicates", "suspects"]
    for section, texts in {"look": COLUMNS[:1], "learned": COLUMNS[:1], "data": COLUMNS[:2], "roc": LABELS[:2]}.items():
        assert all(text in page.locator(f"#{section}").inner_text() for text in texts)

    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert page.locator(".ranking").bounding_box()["width"] < width
    assert page.locator("#command").bounding_box()["y"] < 800
    assert (page.locator(".matrix").count(), page.locator(".plot").count()) == (4, 6)
    spills = """plots => plots.flatMap(plot => {
        const card = plot.parentNode.getBoundingClientRect();
        return [...plot.querySelectorAll("text, polyline")].map(part => part.getBoundingClientRect())
            .filter(box => box.left < card.left || box.right > card.right || box.top < card.top || !box.width);
    })"""
    assert page.locator(".plot").evaluate_all(spills) == []
    page.close()


def test_a_class_that_only_the_test_rows_have_is_in_the_matrix():
    X, y = np.r_[0:30, 100:130][:, None], ["a"] * 30 + ["b"] * 30
    result = report(X, y, test=([[0.5], [1.5], [110.5], [120.5]], ["a", "a", "b", "new"]))

    classes, rows = matrix(result.comparison.best.evaluation)
    assert classes == ["a", "b", "new"]
    assert [[count for count, _ in row] for row in rows] == [[2, 0, 0], [0, 1, 0], [0, 1, 0]]
    assert "1 class only in the test rows" in result.to_html()
