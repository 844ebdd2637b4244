import struct

from playwright.sync_api import expect


def test_tables_copy_charts_download_and_the_report_opens_offline(site, page, tmp_path):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(site.url)
    page.get_by_role("link", name="Core i3").click()
    panel, copied = page.locator("figure").first, {}
    for name in ("Markdown", "CSV", "Text"):
        panel.get_by_role("button", name=name).click()
        copied[name] = page.evaluate("navigator.clipboard.readText()").splitlines()
    assert copied["CSV"][0] == "Threads,1,2,8" and "pti enabled,2039,2238,2388" in copied["CSV"]
    assert copied["Markdown"][1].endswith("-: |") and len(set(map(len, copied["Text"][1:-2]))) == 1
    assert all("published by Mark Callaghan" in lines[-1] for lines in copied.values())

    with page.expect_download() as png:
        panel.get_by_role("button", name="PNG").click()
    assert struct.unpack(">II", png.value.path().read_bytes()[16:24]) == (2000, 1152)

    page.get_by_label("Charts").select_option("relative")
    page.wait_for_url("**scale=relative**")
    with page.expect_download() as report:
        page.get_by_role("link", name="Report").click()
    report.value.save_as(tmp_path / "report.html")
    page.context.set_offline(True)
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("main")).to_contain_text("Benjamini-Hochberg")
    page.wait_for_function("Object.keys(Chart.instances).length === 16")
    assert page.evaluate("Object.values(Chart.instances)[0].data.datasets[0].data[0].y") == 1
    assert page.locator("[src], [href^='/']").count() == 0
