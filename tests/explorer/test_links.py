import json
from pathlib import Path

import numpy as np
import param
import pytest

from inlier_explorer.catalog import PAGES, explorer_type
from inlier_explorer.pages.regression.settings import RegressionSettings
from inlier_explorer.player.links import OTHER_KEYS, read_link, write_link

FILES = sorted((Path(__file__).parent / "stored").glob("links-*.json"))
STORED = [link for file in FILES for link in json.loads(file.read_text())]


@pytest.mark.parametrize("link", STORED, ids=lambda link: link["url"][:24])
def test_a_stored_link_opens_whole(link):
    route, _, query = link["url"].partition("?")
    assert read_link(explorer_type(route).settings_type, query) == (link["settings"], [])


@pytest.mark.parametrize("route", PAGES)
def test_no_setting_has_the_name_of_another_key(route):
    assert not OTHER_KEYS & set(explorer_type(route).settings_type.param)


def test_every_page_has_a_stored_link():
    assert {link["url"].partition("?")[0] for link in STORED} == set(PAGES)


def random_value(parameter, rng):
    if isinstance(parameter, param.Boolean):
        return bool(rng.integers(2))
    if isinstance(parameter, param.ListSelector):
        return [item for item in parameter.objects if rng.random() < 0.5]
    if isinstance(parameter, param.Selector):
        return list(parameter.objects)[rng.integers(len(parameter.objects))]
    if isinstance(parameter, param.Integer):
        return int(rng.integers(*parameter.bounds, endpoint=True))
    if isinstance(parameter, param.Number):
        return rng.uniform(*parameter.bounds)
    if isinstance(parameter, param.List):
        return rng.normal(size=(3, parameter.width)).tolist()
    return parameter.default


@pytest.mark.parametrize("route", PAGES)
def test_any_settings_survive_a_link(route):
    kind, rng = explorer_type(route).settings_type, np.random.default_rng(0)
    for _ in range(5):
        settings = kind(**{name: random_value(kind.param[name], rng) for name in kind().values()})
        values, notices = read_link(kind, write_link(settings))
        assert notices == [] and kind(**values).values() == settings.values()


@pytest.mark.parametrize(
    "query",
    [
        "outlier_ratio=0.96",
        "outlier_ratio=NaN",
        "outlier_ratio=null",
        "outlier_ratio=true",
        "noise=lots",
        "n_inliers=10000000",
        "n_inliers=2.5",
        "function=null",
        "function=[]",
        "clicks=[[1,2]]",
        "clicks=[[1,Infinity,1]]",
        "clicks=[[1,1" + "0" * 400 + ",1]]",
        "clicks=" + "[" * 5000,
        "clicks=" + json.dumps([[0, 0, 1]] * 101),
        "name=other",
        "colour=red",
        "v=2",
    ],
    ids=lambda query: query[:24],
)
def test_a_bad_part_is_left_out_with_a_notice(query):
    values, notices = read_link(RegressionSettings, f"?seed=4&{query}")
    assert values == {"seed": 4} and len(notices) == 1
