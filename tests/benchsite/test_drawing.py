"""Where Chromium really draws each point, read back through the axes' labels."""

import pytest

from runs.models import Experiment, Variant
from runs.studies import STUDIES, load_studies
from tests import generating, reading
from tests.helpers import post

# For each point of each series: the label nearest to it on one axis, and its value on the other.
READ_BACK = """(chart) => {
  const sideways = chart.options.indexAxis === "y";
  const [across, up] = sideways ? ["y", "x"] : ["x", "y"];
  const labels = chart.scales[across];
  const labelAt = (pixel) => labels.ticks
    .map((tick, i) => [Math.abs(labels.getPixelForTick(i) - pixel), String(tick.label)])
    .sort((a, b) => a[0] - b[0])
    .find(([distance]) => distance < 1)?.[1];
  return chart.data.datasets.flatMap((dataset, i) => dataset.type === "scatter" ? [] :
    chart.getDatasetMeta(i).data
      .filter((element, j) => !element.skip && dataset.data[j][up] !== null)
      .map((element) => [
        sideways ? "" : dataset.label,
        labelAt(element[across]),
        chart.scales[up].getValueForPixel(element[up]),
      ]));
}"""
# Notes what a PNG is drawn with, at the moment that it is saved.
SPY = f"""() => {{
  const save = HTMLCanvasElement.prototype.toDataURL;
  HTMLCanvasElement.prototype.toDataURL = function () {{
    const chart = Chart.getChart(this);
    window.png = {{ points: ({READ_BACK})(chart), text: chart.options.plugins.subtitle.text }};
    return save.call(this);
  }};
}}"""


def drawn(figure):
    figure.scroll_into_view_if_needed()
    canvas = figure.locator("canvas").element_handle()
    figure.page.wait_for_function("(canvas) => Chart.getChart(canvas)", arg=canvas)
    return canvas.evaluate(f"(canvas) => ({READ_BACK})(Chart.getChart(canvas))")


def png_of(figure):
    figure.page.evaluate(SPY)
    with figure.page.expect_download():
        figure.get_by_role("button", name="PNG").click()
    return figure.page.evaluate("window.png")


def by_place(points):
    return {(series, label): value for series, label, value in points}


def test_a_history_draws_each_point_over_its_own_kernel(live_server, page):
    load_studies()
    page.goto(f"{live_server.url}/history/?test=point-query")
    figure = page.locator("figure")
    rows = [row.split("\t") for row in figure.locator("tbody tr").all_inner_texts()]
    expected = {(line, kernel): reading.number(value) for kernel, line, _, value, _ in rows}
    assert {kernel for line, kernel in expected if line.startswith("NUC7")} == {
        "4.8.0-36",
        "4.13.0-26",
        "4.13.0-26 pti=off",
    }
    assert by_place(drawn(figure)) == pytest.approx(expected, rel=1e-3)
    png = png_of(figure)
    assert by_place(png["points"]) == pytest.approx(expected, rel=1e-3)
    assert STUDIES[0].credit in " ".join(png["text"])


@pytest.mark.parametrize("seed", [3, 5, 9])
def test_each_chart_draws_the_table_under_it(live_server, page, seed):
    generating.generate(seed)
    url = Experiment.objects.get(name="trial").get_absolute_url()
    page.goto(f"{live_server.url}{url}?along=")
    figures = page.locator("figure").all()
    assert len(figures) >= 3
    for figure in figures:
        [(header, *rows)] = reading.tables(figure.inner_html(), "values")
        expected = {}
        for name, *texts in [row for row in rows if "÷" not in row[0]]:
            for threads, text in zip(header[1:], texts, strict=True):
                if text != "–" and "÷" not in threads:
                    place = ("", name) if "÷ baseline" in header else (name, threads)
                    expected[place] = reading.number(text)
        assert by_place(drawn(figure)) == pytest.approx(expected, rel=1e-3, abs=1e-6)
    assert by_place(png_of(figure)["points"]) == pytest.approx(expected, rel=1e-3, abs=1e-6)


def test_a_png_of_two_studies_credits_both_and_carries_the_warnings(live_server, page):
    load_studies()
    other = Variant.objects.filter(experiment__name=STUDIES[3].name).first()
    url = Experiment.objects.get(name=STUDIES[0].name).get_absolute_url()
    page.goto(f"{live_server.url}{url}?pick={other.pk}")
    text = " ".join(png_of(page.locator("figure").first)["text"])
    assert STUDIES[0].credit in text and STUDIES[3].credit in text
    assert "any difference between these hosts" in text


def test_a_filter_or_another_pick_keeps_the_baseline_and_the_scale(live_server, page):
    for variant in "abc":
        [run] = post(variant, 100, conditions={"smt": "off" if variant == "a" else "on"})
    post("c", 100, experiment="other")

    def shown():
        return [
            page.locator(f"select[name={name}]").input_value() for name in ("baseline", "scale")
        ]

    page.goto(f"{live_server.url}{run.experiment.get_absolute_url()}?baseline=c&scale=relative")
    page.get_by_text("Filter and sort").click()
    with page.expect_navigation():
        page.get_by_label("on", exact=True).click()
    assert shown() == ["c", "relative"]

    picks = "&".join(f"pick={variant.pk}" for variant in run.experiment.variants.all())
    page.goto(f"{live_server.url}/compare/?{picks}&baseline=c&scale=relative")
    page.get_by_text("Pick variants").click()
    page.get_by_role("group", name="other").get_by_label("c").check()
    with page.expect_navigation():
        page.get_by_role("button", name="Compare").click()
    assert shown() == ["c (trial)", "relative"]
