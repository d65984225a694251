import io
from pathlib import Path
from types import SimpleNamespace

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from inlier_data.h5ad import read_h5ad
from inlier_data.tables import Table, read_table
from inlier_data.views import Noise, make_views
from inlier_explorer import MultiViewExplorer
from inlier_explorer.cli import main
from inlier_explorer.pages.multiview.dataset import table_problem
from inlier_explorer.pages.multiview.exports import script_file
from inlier_explorer.tables.verdicts import Verdicts
from inlier_explorer.tables.views import TableViews
from inlier_solvers import MultiViewSubspace
from page_runs import upload


def views(*texts, **options):
    tables = [read_table(text.encode(), f"{'abc'[i]}.csv") for i, text in enumerate(texts)]
    return TableViews.from_tables(tables, **options)


def test_denoise_matches_rows_by_id_and_keeps_every_label(tmp_path, monkeypatch, capsys):
    rng = np.random.default_rng(0)
    ids = pd.Index([f"s{i}" for i in range(60)], name="Sample")
    factors = rng.normal(size=(60, 2))
    truth = [pd.DataFrame(factors @ rng.normal(size=(2, 12)), ids).add_prefix(p) for p in "gp"]
    genes, proteins = (frame + rng.normal(0, 0.02, frame.shape) for frame in truth)
    genes.loc["s3", "g1"], genes.loc["s4", "g2"] = 50, np.nan
    genes.insert(2, "group", "=control")
    monkeypatch.chdir(tmp_path)
    genes.to_csv("genes.csv", sep=";", decimal=",")
    proteins[:0:-1].to_excel("proteins.xlsx")  # reversed, and without s0

    assert main(["denoise", "genes.csv", "proteins.xlsx", "--out", "out"]) == 0

    def result(name):
        return pd.read_csv(f"out/{name}.csv", index_col=0)

    cleaned = result("genes_cleaned")
    assert list(cleaned) == list(genes)
    assert set(cleaned.pop("group")) == {"'=control"}
    assert_allclose(cleaned, truth[0], atol=0.1)
    pd.testing.assert_frame_equal(result("proteins_cleaned"), truth[1][::-1], atol=0.1)
    assert result("genes_outlier_probability").loc["s3", "g1"] > 0.99
    repaired = result("genes_repaired")
    assert repaired.loc["s3", "g1"] == cleaned.loc["s3", "g1"]
    assert_allclose(repaired["g0"], genes["g0"])
    assert list(result("factors").index) == list(ids)
    assert result("proteins_loadings").shape == (12, 2)
    assert_allclose(result("noise_components").groupby("view")["weight"].sum(), 1)
    assert "proteins.xlsx lacks 1 of the 60 samples" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("id,u\n007,1\n008,2\n", "v,ID\n20,8\n10,7\n"),
        ("mouse,u\nAnn,1\nBo,2\n", "animal,v\nbo,20\nann,10\n"),
        (",u\n0,1\n1,2\n", ",v\n1,20\n0,10\n"),
        ("year,u\n1990,1\n1991,2\n", "Year,v\n1991,20\n1990,10\n"),
        ("day,u\n2024-01-30,1\n2024-01-31,2\n", "day;v\n31.01.2024;20\n30.01.2024;10\n"),
        (
            "id,u\n90071992547409921,1\n90071992547409922,2",
            "id,v\n90071992547409922,20\n90071992547409921,10",
        ),
        ("date,u\n20240130,1\n20240131,2", "date,v\n2024-01-31,20\n2024-01-30,10"),
        ("u\n1\n2\n", "id,v\n5,10\n3,20\n"),
    ],
)
def test_rows_line_up_and_ids_are_not_fitted(first, second):
    assert_array_equal(np.hstack(views(first, second).views), [[1, 10], [2, 20]])


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ("u\n1\n2\n", "v\n1\n", "a.csv has 2, b.csv has 1"),
        ("id,u\np,1\np,2\n", "id,v\np,1\nq,2\n", "line 3: the id 'p' repeats line 2"),
        ("id,u\np,1\n,2\n", "id,v\np,1\nq,2\n", "line 3: the id '' is empty"),
        ("id,u\np,1\nq,2\n", "id,v\nr,1\ns,2\n", "no id.*Pair rows by order"),
        ("id,u\np,low\nq,high\n", "id,v\np,a\nq,b\n", "a.csv has no column of numbers"),
        ("id,u\nr,low\ns,high\n", "id,v\np,1\nq,2\n", "a.csv: no id in 'id' is in another"),
    ],
)
def test_tables_that_do_not_line_up_get_a_message(first, second, message):
    with pytest.raises(ValueError, match=message):
        views(first, second)


def test_a_table_of_labels_is_no_view_and_may_list_other_samples():
    labels = "id,diet\nz,sun\nq,fish\np,lin\n"
    problem = views(labels, "id,sex,u\np,f,1\nq,m,2\n", "id,sex,v\nq,m,20\nr,f,30\n")
    assert problem.names == ["b", "c"] and list(problem.labels) == ["p", "q", "r"]
    columns = {name: list(cells) for name, cells in problem.label_columns().items()}
    assert columns == {"diet": ["lin", "fish", ""], "sex": ["f", "m", "f"]}


def test_samples_whose_id_repeats_get_distinct_names_but_keep_the_id_in_files():
    problem = views("id,when,u\np,am,1.5\np,pm,2.5\nq,am,3.5\n")
    assert list(problem.labels) == ["p am", "p pm", "q am"]
    assert results(problem)["factors.csv"] == "id\np\np\nq\n"
    assert list(views("id,u\np,1.5\np,2.5\n").labels) == ["p", "p (2)"]


@pytest.fixture
def study(tmp_path, monkeypatch):
    """Writes two views, and gives the samples that are swapped in the second."""
    monkeypatch.chdir(tmp_path)
    data = make_views([Noise(), Noise("swap")], 50, 30, rank=3)
    ids = pd.Index([f"s{i}" for i in range(50)], name="id")
    rna, fat = (pd.DataFrame(view, ids).add_prefix("g") for view in data.observed)
    rna.loc["s3", "g1"], rna.loc["s4", "g2"] = 50, -60
    rna.to_csv("rna.csv"), fat.to_csv("fat.csv")
    return list(ids[data.views[1].is_outlier.any(axis=1)])


def denoise(*flags):
    return main(["denoise", "rna.csv", "fat.csv", "--out", "out", *flags])


def test_changed_cells_and_suspect_samples_are_named(study, capsys):
    assert denoise() == 0
    told = next(s for s in capsys.readouterr().err.splitlines() if "Suspect in fat" in s)
    assert all(f"{sample} (score" in told for sample in study)
    scores = pd.read_csv("out/sample_scores.csv", index_col="id")
    assert set(scores["fat"].nlargest(2).index) == set(study)
    worst = pd.read_csv("out/changed_cells.csv").iloc[0]
    assert list(worst[["view", "sample", "feature", "old"]]) == ["rna", "s4", "g2", -60]
    assert worst["new"] == pd.read_csv("out/rna_repaired.csv", index_col=0).loc["s4", "g2"]


def test_verdicts_overrule_the_model_and_the_results_say_who_decided(study, tmp_path):
    cells = {"right": ("s3", "g1"), "wrong": ("s9", "g0")}
    entries = [
        {"verdict": v, "view": "rna", "sample": s, "column": c} for v, (s, c) in cells.items()
    ]
    (tmp_path / "v.json").write_text(Verdicts.from_entries(entries).to_json())
    assert denoise("--verdicts", "v.json") == 0
    changed = pd.read_csv("out/changed_cells.csv", index_col=[0, 1, 2]).sort_index()
    changed = changed.loc["rna", "decided_by"]
    assert (changed["s9", "g0"], changed["s4", "g2"]) == ("user", "model")
    assert ("s3", "g1") not in changed
    deciders = pd.read_csv("out/rna_decided_by.csv", index_col=0).stack()
    assert set(deciders[deciders == "user"].index) == set(cells.values())


def test_warnings_and_refusals_name_flags_and_not_python(study, capsys):
    rna = pd.read_csv("rna.csv", index_col=0)
    rna.iloc[10:16, 5] = -200
    rna.to_csv("rna.csv")
    assert denoise("--max-rank", "2", "--max-iter", "2", "--noise", "hdp") == 0
    told = capsys.readouterr().err
    for advice in ("Raise --max-rank", "Raise --max-iter", "'g5'", "--missing", "--noise heavy"):
        assert advice in told
    assert denoise("--noise", "pink") == 1
    assert "--noise is 'pink'" in capsys.readouterr().err
    assert denoise("--noise", "heavy-tailed", "--method", "paper") == 1
    assert "Leave out --method paper and --feature-noise equal" in capsys.readouterr().err


def test_the_user_can_overrule_the_ids_and_the_features():
    texts = "id,u,age\np,1,30\nq,2,40\n", "id,v\nq,10\np,20\n"
    problem = views(*texts, by_position=True, ignore=["AGE"])
    assert_array_equal(np.hstack(problem.views), [[1, 10], [2, 20]])
    with pytest.raises(ValueError, match="no column 'weight'"):
        views(*texts, ignore=["weight"])


def test_pure_noise_under_one_name_twice_exports_both_views_and_no_factor():
    frames = [pd.DataFrame(noise) for noise in np.random.default_rng(0).normal(size=(2, 40, 5))]
    problem = TableViews.from_tables([Table.from_frame(f, "../data.csv") for f in frames])
    files = problem.result_files(MultiViewSubspace().fit(problem.frames()))
    assert {"data_1_cleaned.csv", "data_2_cleaned.csv"} < set(files)
    assert files["factors.csv"].startswith("row\n1\n2\n")
    assert list(files) == problem.result_names()


def results(problem):
    """The files for a made-up fit, which recovers 9 everywhere and flags what is above 100."""
    part = SimpleNamespace(atom=0, std=3.0, weight=1.0, gross=False)
    model = SimpleNamespace(
        rank_=0,
        reconstruction_=[np.full(view.shape, 9.0) for view in problem.views],
        outlier_probability_=[1.0 * (view > 100) for view in problem.views],
        components_=[np.empty((0, view.shape[1])) for view in problem.views],
        factors_=np.empty((len(problem.labels), 0)),
        explained_variance_ratio_=np.empty((len(problem.views), 0)),
        changed_cells_=pd.DataFrame(),
        sample_outlier_score_=np.zeros((len(problem.labels), len(problem.views))),
        noise_components_=[[part] for _ in problem.views],
        noise_std_=[np.full(view.shape, 3.0) for view in problem.views],
        reconstruction_std_=[np.full(view.shape, 4.0) for view in problem.views],
    )
    return problem.result_files(model)


@pytest.mark.parametrize(
    ("names", "counter"),
    [
        (("mouse", "mouse"), None),
        (("animal_no", "Animal"), None),
        (("mouse", "mouse"), "No"),
        (("patient_id", "patient_id"), "row"),
        (("tag", "ear tag"), ""),
        (("tag", "tag"), "id"),
    ],
)
@pytest.mark.parametrize("ids", [np.arange(1, 31), 1000 + 7 * np.arange(30)], ids=["1..n", "tags"])
def test_a_numeric_id_is_found_and_beats_a_row_counter(names, counter, ids):
    texts = []
    for name, order in zip(
        names, (range(30), np.random.default_rng(0).permutation(30)), strict=True
    ):
        frame = pd.DataFrame({f"v{len(texts)}": ids + 0.5, name: ids}).iloc[order]
        frame.index = pd.RangeIndex(1, 31, name=counter)
        texts.append(frame.to_csv(index=counter is not None))
    problem = views(*texts)
    assert problem.features == [["v0"], ["v1"]]
    assert_array_equal(*problem.views)


def test_counts_and_ranks_are_not_taken_for_ids():
    rng = np.random.default_rng(0)
    ranks = pd.DataFrame({f"r{k}": rng.permutation(30) for k in range(6)}).to_csv(index=False)
    problem = views(ranks, ranks)
    assert problem.ids == [None, None] and problem.views[0].shape == (30, 6)


def test_each_table_can_be_told_its_id():
    problem = views("u,a\n1.5,7\n2.5,8\n", "b,v\n8,20\n7,10\n", id_column=["a", "b"])
    assert_array_equal(np.hstack(problem.views), [[1.5, 10], [2.5, 20]])
    with pytest.raises(ValueError, match="3 times, for 2 tables"):
        views("u\n1\n", "v\n1\n", id_column=["a", "b", "c"])


def test_a_repair_changes_only_flagged_empty_and_coded_cells():
    text = "id,plot,u,v\np,3.10,1.50,500\nq,1E2,-200,2E0\nr,n/a,,007\n"
    table = read_table(text.encode(), "a.csv", missing=("-200",))
    repaired = results(TableViews.from_tables([table], ignore=["plot"]))["a_repaired.csv"]
    assert repaired == "id,plot,u,v\np,3.10,1.50,9.0\nq,1E2,9.0,2E0\nr,n/a,9.0,007\n"


def test_features_in_rows_are_fitted_by_sample_and_come_back_in_rows():
    genes = "gene,length,p,q,r\ng1,1E3,1.0,2,500\ng2,2E3,4,,6\n"
    problem = views(
        genes,
        "id,v\ns,40\nr,30\nq,20\np,10\n",
        layout=["features-in-rows", None],
        ignore=["length"],
    )
    assert_array_equal(np.hstack(problem.views)[:3], [[1, 4, 10], [2, np.nan, 20], [500, 6, 30]])
    files = results(problem)
    assert files["a_repaired.csv"].splitlines() == [
        "gene,length,p,q,r",
        "g1,1E3,1.0,2,9.0",
        "g2,2E3,4,9.0,6",
    ]
    assert files["a_cleaned.csv"].startswith("gene,length,p,q,r,s\n")
    assert files["a_outlier_probability.csv"].endswith("g2,2E3,0.0,,0.0,\n")


def test_a_long_table_is_split_into_views_and_comes_back_long():
    rows = ["rna,g1,p,1.0", "fat,f,q,5", "rna,g2,q,500", "fat,f,p,4", "rna,g1,q,2"]
    problem = views("\n".join(["view,feature,sample,value", *rows]), layout="long")
    assert problem.names == ["rna", "fat"]
    assert problem.notes[0].startswith("a.csv: took samples from 'sample'")
    assert_array_equal(np.hstack(problem.views), [[1, np.nan, 4], [2, 500, 5]])
    repaired = results(problem)["rna_repaired.csv"].splitlines()[1:]
    assert repaired == ["rna,g1,p,1.0", "rna,g2,q,9.0", "rna,g1,q,2", "rna,g2,p,9.0"]
    with pytest.raises(ValueError, match="line 2 and line 3 both give 'g' of 'p'"):
        views("a,b,c\ng,p,1\ng,p,2\n", long_columns=["b", "a", "c"])


@pytest.mark.parametrize("layout", ["features-in-rows", "long"])
def test_the_advice_on_another_layout_works(tmp_path, monkeypatch, capsys, layout):
    monkeypatch.chdir(tmp_path)
    rng, ids = np.random.default_rng(0), pd.Index([f"s{i}" for i in range(12)], name="mouse")
    frames = {p: pd.DataFrame(rng.normal(size=(12, 4)), ids).add_prefix(p) for p in "ab"}
    if layout == "long":
        pd.concat(frames.values(), axis=1).melt(ignore_index=False).to_csv("a.csv")
    else:
        for name, frame in frames.items():
            frame.T.to_csv(f"{name}.csv")
    command = ["denoise", *sorted(path.name for path in tmp_path.iterdir()), "--out", "out"]
    assert main(command) == 1
    assert f"set --layout to {layout}." in capsys.readouterr().err
    assert main([*command, "--layout", layout]) == 0
    assert list(pd.read_csv("out/factors.csv").iloc[:, 0]) == list(ids)


def test_a_mudata_file_is_refused_with_the_remedy(tmp_path, capsys):
    h5py.File(tmp_path / "cells.h5mu", "w").close()
    assert main(["denoise", str(tmp_path / "cells.h5mu"), "--out", str(tmp_path / "out")]) == 1
    assert "save each of its modalities as .h5ad" in capsys.readouterr().err


@pytest.mark.parametrize("has_versions", [True, False])
@pytest.mark.parametrize("stored", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
def test_an_h5ad_file_gives_its_matrix_and_keeps_its_labels(tmp_path, stored, has_versions):
    matrix = np.array([[0, 0.1], [2, 0], [0, 500]], np.float32)
    labels = {"cluster": pd.Categorical(["1", "0", None]), "sample": [7, 7, 8], "GNLY": [1, 0, 1]}
    obs, var = pd.DataFrame(labels, ["c1", "c2", "c3"]), pd.DataFrame(index=["GNLY", "MZB1"])
    with anndata.settings.override(allow_write_nullable_strings=True):  # as pandas 3 has them
        anndata.AnnData(stored(matrix), obs, var).write_h5ad(tmp_path / "cells.h5ad")
    if not has_versions:
        with h5py.File(tmp_path / "cells.h5ad", "r+") as file:
            for name in ("X", "obs", "obs/cluster", "var"):
                del file[name].attrs["encoding-version"]
    problem = TableViews.from_tables([read_h5ad(tmp_path / "cells.h5ad")])
    assert_array_equal(problem.views[0], matrix)
    assert results(problem)["cells_repaired.csv"].splitlines() == [
        "obs_names,cluster,sample,GNLY (2),GNLY,MZB1",
        "c1,1,7,1,0.0,0.1",
        "c2,0,7,0,2.0,0.0",
        "c3,,8,1,0.0,9.0",
    ]


def test_a_second_run_leaves_nothing_stale_of_its_views_and_names_other_views(study, capsys):
    entry = {"verdict": "right", "view": "rna", "sample": "s3", "column": "g1"}
    Path("v.json").write_text(Verdicts.from_entries([entry]).to_json())
    assert denoise("--verdicts", "v.json") == 0
    assert main(["denoise", "rna.csv", "--out", "out"]) == 0
    assert not Path("out/rna_decided_by.csv").exists() and Path("out/fat_repaired.csv").exists()
    assert "another run's 'fat_cleaned.csv', 'fat_decided_by.csv'" in capsys.readouterr().err


TAGS = np.random.default_rng(1).choice(np.arange(1000, 10_000), 100, replace=False)


def measured(prefix, width=6, **labels):
    rows = len(next(iter(labels.values())))
    values = np.random.default_rng(width).normal(size=(rows, width)).round(3)
    return pd.DataFrame(labels).join(pd.DataFrame(values).add_prefix(prefix)).to_csv(index=False)


@pytest.mark.parametrize("tags", [TAGS, np.arange(100) + 101], ids=["tags", "consecutive"])
@pytest.mark.parametrize(("name", "shared"), [("ear_tag", 30), ("ear_tag", 12), ("animal", 25)])
def test_numeric_ids_that_are_partly_shared_are_matched(tags, name, shared):
    theirs = tags[40 - shared : 80 - shared][::-1]
    problem = views(measured("g", ear_tag=tags[:40]), measured("p", **{name: theirs}))
    assert problem.ids == ["ear_tag", name]
    assert [view.shape for view in problem.views] == [(80 - shared, 6)] * 2
    assert "ear_tag" not in problem.features[0]


@pytest.mark.parametrize(
    ("ours", "theirs", "message"),
    [
        (["", *TAGS[1:40]], TAGS[:40][::-1], "line 2: the id '' is empty"),
        ([""] * 8 + [*TAGS[8:40]], TAGS[:40][::-1], "line 2: the id '' is empty"),
        (TAGS[:40], TAGS[37:77], r"may be ids.*\(3\).*Id column"),
        (TAGS[:20].repeat(2), TAGS[:20].repeat(2)[::-1], "may be ids"),
    ],
)
def test_numeric_ids_that_cannot_be_matched_stop_and_ask(ours, theirs, message):
    texts = measured("g", ear_tag=ours), measured("p", ear_tag=theirs)
    with pytest.raises(ValueError, match=message):
        views(*texts)
    assert views(*texts, by_position=True).views[0].shape[0] == 40


def test_tags_are_not_fitted_in_one_table_and_counts_under_one_name_are():
    assert "ear_tag" not in views(measured("g", ear_tag=TAGS)).features[0]
    rng = np.random.default_rng(0)
    for mean in (20, 300, 100_000):
        frames = (pd.DataFrame(rng.poisson(mean, (40, 8))).add_prefix("g") for _ in "ab")
        problem = views(*(frame.to_csv(index=False) for frame in frames))
        assert problem.ids == [None, None] and problem.views[0].shape == (40, 8)


@pytest.mark.parametrize(
    ("name", "cells", "is_code"),
    [
        ("k", ["01", "02", "10"] * 10, True),
        ("k", ["0 mg", "5 mg", "10 mg"] * 10, True),
        ("k", ["1", "2", "3"] * 9 + ["2a", "1", "2"], True),
        ("k", ["1", "2", "2a"] * 10, True),
        ("Batch no", ["1", "2", "3"] * 10, True),
        ("k", ["0", "2", "3"] * 10, False),
        ("k", ["0", "2", "3"] * 9 + ["ERR", "1", "2"], False),
        ("k", [f"{value / 7:.2f} kg" for value in range(30)], False),
    ],
)
def test_codes_stay_labels_unless_the_user_includes_them(name, cells, is_code):
    text = measured("g", id=[f"s{i}" for i in range(30)], **{name: cells})
    problem = views(text)
    assert (name not in problem.features[0]) == is_code
    cleaned = pd.read_csv(io.StringIO(results(problem)["a_cleaned.csv"]), dtype=str)
    assert (cleaned[name].tolist() == cells) == is_code
    if cells.count("2a") < 2:
        assert name in views(text, include=[name]).features[0]


def test_a_word_among_numbers_is_never_overwritten_and_replaced_cells_have_a_std():
    files = results(views("id,u\na,1.5\nb,clotted\nc,\nd,500\ne,2.5\nf,3.5\ng,4.5\n"))
    assert files["a_repaired.csv"].startswith("id,u\na,1.5\nb,clotted\nc,9.0\nd,9.0\n")
    assert files["a_cleaned.csv"].startswith("id,u\na,9.0\nb,clotted\nc,9.0\n")
    assert files["a_repaired_std.csv"].startswith("id,u\na,0.0\nb,\nc,5.0\nd,5.0\n")


def test_the_std_of_filled_cells_matches_their_errors(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    read = rng.normal(size=(100, 2)) @ rng.normal(size=(2, 20)) + rng.normal(0, 0.3, (100, 20))
    is_hidden = rng.random(read.shape) < 0.15
    pd.DataFrame(read).mask(is_hidden).add_prefix("g").to_csv("a.csv", index=False)
    assert main(["denoise", "a.csv", "--out", "."]) == 0
    filled, std = (pd.read_csv(f"a_{kind}.csv").to_numpy() for kind in ("repaired", "repaired_std"))
    assert np.std((filled - read)[is_hidden] / std[is_hidden]) == pytest.approx(1, abs=0.15)


def test_a_sample_sheet_is_no_view_and_a_repair_adds_no_sample():
    ids = [f"s{i}" for i in range(30)]
    genes = measured("g", 12, id=ids[:20])
    sheet = measured("", 0, id=ids, group=["a", "b"] * 15, age=[50, 61, 47] * 10)
    problem = views(genes, sheet)
    assert problem.names == ["a"] and list(problem.labels) == ids[:20]
    assert list(problem.label_columns()["age"][:2]) == ["50", "61"]
    files = results(views(genes, sheet, include=["age"]))
    assert [files[f"a_{kind}.csv"].count("\n") for kind in ("repaired", "cleaned")] == [21, 31]
    assert views(genes, measured("p", 4, id=ids[:20], group=["a", "b"] * 10)).names == ["a", "b"]


def test_bounds_are_fitted_as_bounds_and_kept_as_typed(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    truth = 5 + rng.normal(size=(80, 1)) * rng.uniform(0.5, 1, 8)
    frame = pd.DataFrame(truth + rng.normal(0, 0.05, truth.shape)).round(3).add_prefix("m")
    is_low = frame.m0 < 4.7
    frame["m0"] = frame.m0.astype(str).mask(is_low, "<4.7")
    monkeypatch.chdir(tmp_path)
    frame.to_csv("a.csv", index=False)
    assert main(["denoise", "a.csv", "--out", "out"]) == 0
    assert list(pd.read_csv("out/a_repaired.csv").m0) == list(frame.m0) and is_low.mean() > 0.25
    cleaned = pd.read_csv("out/a_cleaned.csv")
    assert_allclose(cleaned.m0, truth[:, 0], atol=0.15)

    page = upload(MultiViewExplorer(), Path("a.csv").read_bytes(), "a.csv")
    assert_allclose(page.model.reconstruction_[0], cleaned, atol=1e-6)
    exec(script_file(page.reviewed())[1], script := {})
    assert_allclose(script["model"].reconstruction_[0], cleaned, atol=1e-6)


def readings_of(prefix, **labels):
    values = np.random.default_rng(ord(prefix)).normal(size=(30, 6)).round(3)
    return pd.DataFrame(values).add_prefix(prefix).assign(**labels)


@pytest.mark.parametrize("rows", [slice(None), slice(None, None, -1), slice(25, 3, -1)])
def test_decimals_that_all_tables_share_are_their_id(rows):
    depth = np.arange(30) * 0.25
    first, second = readings_of("g", depth=depth), readings_of("p", depth=depth)
    found = views(first.to_csv(index=False), second[rows].to_csv(index=False))
    assert found.ids == ["depth", "depth"] and "depth" not in found.features[0]
    assert_array_equal(found.views[1][rows], second[rows].drop(columns="depth"))


def test_the_same_features_in_two_tables_are_no_id():
    first, second = readings_of("g"), readings_of("p").set_axis(readings_of("g").columns, axis=1)
    for other in (first, second, second.assign(g0=first.g0 + (np.arange(30) < 4))):
        assert views(first.to_csv(index=False), other.to_csv(index=False)).ids == [None, None]


def test_rows_are_not_paired_in_an_order_that_their_labels_contradict():
    labels = {"site": np.repeat([*"abcdefghij"], 3), "season": ["wet", "dry", "cold"] * 10}
    first, second = readings_of("g", **labels).to_csv(index=False), readings_of("p", **labels)
    assert views(first, second.to_csv(index=False)).ids == [None, None]
    with pytest.raises(ValueError, match="'site', 'season' seem to name the rows"):
        views(first, second[::-1].to_csv(index=False))
    assert len(views(first, second[::-1].to_csv(index=False), by_position=True).views) == 2


def test_the_page_can_fit_what_was_taken_for_codes():
    page = upload(MultiViewExplorer(), readings_of("g", plate=[1, 2, 3] * 10).to_csv().encode())
    assert "“Fit anyway”" in " ".join(table_problem(page.settings, page.own).notes)
    page.settings.include = "plate"
    assert "plate" in table_problem(page.settings, page.own).features[0]
