import pytest

from helpers import Project, run
from nashfair.config.loading import read_config
from nashfair.errors import InputError


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("studies:\n  s:\n    where: a\n    'where': b\n", r"`studies\.s\.where` .* lines 3 and 4"),
        ("seed: 1\nruns: 2\nseed: 1\n", "`seed` is given twice, on lines 1 and 3"),
        ("a: [{b: 1, b: 2}]", r"`a\.b` is given twice"),
        ('{\n\t"seed": 1,\n\t"seed": 2\n}', "`seed` is given twice, on lines 2 and 3"),
    ],
)
def test_a_repeated_key_is_named(tmp_path, text, message):
    (tmp_path / "c.yaml").write_text(text)
    with pytest.raises(InputError, match=rf"c\.yaml:\n  {message}"):
        read_config(tmp_path / "c.yaml")


@pytest.mark.parametrize("text", ["", "a: &a {x: 1}\nb: &b {<<: *a, x: 2}\nc: {<<: *a, <<: *b}"])
def test_a_merged_key_may_be_overridden(tmp_path, text):
    (tmp_path / "c.yaml").write_text(text)
    read_config(tmp_path / "c.yaml")


@pytest.mark.parametrize(
    "typed", ["010", "-01", "0x1F", "0b11", "12:30", "1:30.5", "1_2", "01.5", "2022-12-31"]
)
@pytest.mark.parametrize("line", ["missing: {{branch: [{}]}}", "missing: {{{}: [a]}}"])
def test_a_value_that_yaml_would_change_must_be_quoted(tmp_path, typed, line):
    (path := tmp_path / "c.yaml").write_text("seed: 0\n" + line.format(typed))
    with pytest.raises(InputError, match=f'`missing.*line 2: .* Put it in quotes: "{typed}"'):
        read_config(path)
    path.write_text(line.format(f'"{typed}"'))
    assert f"'{typed}'" in str(read_config(path))


def test_plain_numbers_need_no_quotes(tmp_path):
    (tmp_path / "c.yaml").write_text("a: [0, -10, 10_000, 0.05, .5, 1., 1.0e-3, -.inf, 1_000.5]")
    expected = [0, -10, 10_000, 0.05, 0.5, 1, 0.001, float("-inf"), 1000.5]
    assert read_config(tmp_path / "c.yaml") == {"a": expected}


@pytest.mark.slow
def test_a_run_checks_its_config_files(tmp_path):
    (tmp_path / "c.yaml").write_text("seed: 1\nseed: 2\n")
    command = [*Project(tmp_path).command("--dry-run"), "c.yaml"]
    assert "`seed` is given twice" in run(command, tmp_path, succeeds=False)
