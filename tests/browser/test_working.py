"""Inside one iteration, as a student meets it."""

import pytest

SMALL = "n_views=2&n_samples=20&n_features=8&max_rank=2"


def test_a_symbol_is_defined_and_a_clicked_cell_is_worked_out(lab):
    lab.open(f"multiview?{SMALL}&own_model=true")
    assert "leaves out your model" in lab.notice("Python code")
    lab.set("single_updates", True)
    lab.root.press("Home")
    for _ in range(6):
        lab.root.press("ArrowRight")
    panel = lab.root.locator(".working")
    panel.get_by_text("Eq. 10 and 11").wait_for()
    lab.click_plot("maps", 0.96 * 6.5 / 20, 1.92 - 0.92 * 2.5 / 8)
    panel.get_by_text("view 1, feature 3, sample 7").wait_for()
    panel.locator(".symbol.rho").hover()
    shown = panel.locator("tbody tr").last.locator("td").all_inner_texts()
    assert f"Now: {', '.join(shown[1:])}" in panel.locator(".meaning").inner_text()
    assert panel.locator(".terms dt").all_inner_texts() == ["fit to the data", "assignments Z"]
    lab.wait_for("location.search.includes('point=47')")


@pytest.mark.slow
def test_the_player_stops_where_a_students_update_parts_from_ours(new_lab, app_server):
    lab = new_lab(app_server).open("homework")
    lab.root.get_by_text("Pinned · Your updates: off").wait_for()
    lab.root.get_by_label("Speed").select_option("8")
    lab.root.press("Home")
    lab.root.press("k")
    lab.root.locator(".working .alert").wait_for()
    assert lab.evaluate("[app.stage.index, app.transport.playing]") == [7, False]
    assert "w, yours" in lab.root.locator(".arithmetic").inner_text()
    trace = lab.source("trace")
    assert (trace["elbo"][:7] == pytest.approx(trace["our_elbo"][:7])) and trace["elbo"][7] < trace[
        "our_elbo"
    ][7]
    assert len(lab.source("pinned")["image"]) == 2


@pytest.mark.slow
def test_a_lesson_walks_through_frames_is_handed_in_and_is_asked_again_by_its_replay(lab, tmp_path):
    lab.page.goto(f"{lab.url}/multiview?lesson=one-iteration&step=8&answers=3,2,2,3,2,1,1")
    card, panel = lab.root.locator(".lesson"), lab.root.locator(".working")
    for index, source, answer in ((10, "Eq. 22", "components"), (12, "Eq. 15", "every view")):
        panel.get_by_text(source).wait_for()
        lab.wait_for("app.stage.index === argument", index - 1)
        assert not panel.locator("table").count()
        card.locator(".option", has_text=answer).click()
        card.get_by_text("As you predicted").wait_for()
        assert lab.evaluate("app.stage.index") == index and panel.locator("table").count()
        if index == 10:
            lab.press("Next step")
    card.get_by_label("Your name").fill("Ada L")
    lines = lab.saved(lambda: lab.press("Save my answers")).decode("utf-8-sig").splitlines()[1:]
    assert [line[-1] for line in lines] == [*"111111011"] and lines[0].startswith("Ada L,")

    (tmp_path / "replay.html").write_bytes(lab.download("Replay"))
    lab.page.goto((tmp_path / "replay.html").as_uri())
    card.locator(".option", has_text="began in").click()
    card.get_by_text("The sums run over v").wait_for()
    lab.press("Previous step")
    card.get_by_text("What does an atom's share").wait_for()
    lab.wait_for("app.stage.index === 9")
