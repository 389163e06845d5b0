import pytest
from hypothesis import given
from hypothesis import strategies as st

from phototrace.errors import InputError
from phototrace_training.config import changed, choose_config
from phototrace_training.tae.config import PRESETS
from phototrace_training.tae.space import SHARE_RANGE, SHARES, Search


@pytest.mark.parametrize("text", ["steps = 7\nseed = 3\n", '\ufeff{"steps": 7,\r\n"seed": 3}', "steps=7\r\nseed=3"])
def test_options_override_the_file_which_overrides_the_preset(text, tmp_path):
    (tmp_path / "config").write_bytes(text.encode())
    config = choose_config(PRESETS, "paper", tmp_path / "config", steps=9, seed=None)
    assert (config.network, config.seed, config.steps) == ("paper", 3, 9)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("step = 7", "unknown setting 'step'"),
        ("steps = 0", "steps = 0"),
        ("learning_rate = nan", "finite"),
        ("mu3 = 0.5", "mu1 > mu2 > mu3"),
        ("rank_by = 'loss'", "'precision' or 'eo'"),
        ("rank_by = 'eo'", "needs --cases"),
        ("steps: 7", "not valid TOML"),
        ("network = 'Paper'", "'compact' or 'paper'"),
        ("", "holds no settings"),
    ],
)
def test_a_bad_setting_is_named(text, message, tmp_path):
    (tmp_path / "config").write_text(text)
    with pytest.raises(InputError, match=message):
        choose_config(PRESETS, "compact", tmp_path / "config")


@pytest.mark.parametrize(("text", "message"), [('// mine\n{"steps": 7}', "not valid JSON"), ("[7]", "no settings")])
def test_a_json_file_is_refused_as_json(text, message, tmp_path):
    (tmp_path / "config.json").write_text(text)
    with pytest.raises(InputError, match=message):
        choose_config(PRESETS, "compact", tmp_path / "config.json")


@given(
    st.fixed_dictionaries({name: st.floats(*SHARE_RANGE) for name in SHARES}), st.floats(1e-3, 1), st.floats(1e-4, 0.9)
)
def test_every_point_of_the_search_space_is_ordered_and_in_range(draw, low, width):
    margins = Search(low=low, high=low + width).settings(draw)
    assert low + width >= margins["mu1"] > margins["mu2"] > margins["mu3"] >= low


@pytest.mark.parametrize("values", [{"low": 0.2}, {"low": 0.1}, {"learning_rates": (0.1, 0.01)}])
def test_an_empty_range_is_refused(values):
    with pytest.raises(InputError, match="from low to high"):
        changed(Search(), values)
