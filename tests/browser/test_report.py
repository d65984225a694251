import pytest

from inlier_explorer.cli import main


@pytest.mark.slow
def test_the_report_draws_its_numbers_from_disk_alone(new_lab, tmp_path):
    assert not main(["reproduce", "--only=ratio-table", "--repeats=1", f"--out={tmp_path}"])
    lab = new_lab("")
    lab.page.goto((tmp_path / "report.html").as_uri())
    lab.page.wait_for_function("Bokeh.documents[0]?.is_idle")
    drawn = lab.page.evaluate("[...Bokeh.documents[0].get_model_by_name('mae_mixture').data.y]")
    assert len(drawn) == 3 and lab.page.locator("figure canvas").count() >= 2
    assert all(f"{error:.3f}" in lab.page.locator("table").last.inner_text() for error in drawn)
