from pathlib import Path

from inlier_data import samples
from inlier_data.tables import read_table_file
from inlier_explorer.cli import main


def test_a_sample_is_copied_whole_and_overwrites_nothing_else(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["sample", "vlinder"]) == main(["sample", "vlinder"]) == 0
    for table in samples.vlinder():
        assert read_table_file(table.name).frame.equals(table.frame)
    Path("co2.csv").write_text("mine")
    assert main(["sample", "co2"]) == 1
    assert Path("co2.csv").read_text() == "mine" and "co2.csv exists" in capsys.readouterr().err
