"""The SHA-256 of each raw file, by its path under data/."""

from pathlib import Path

from nashfair.errors import InputError
from nashfair.tables.reading import sha256

CHECKSUMS = {
    "adult.data": "5b00264637dbfec36bdeaab5676b0b309ff9eb788d63554ca0a249491c86603d",
    "adult.test": "a2a9044bc167a35b2361efbabec64e89d69ce82d9790d2980119aac5fd7e9c05",
    "compas-scores-two-years.csv": (
        "c451db85908b2f7fef1d83203bedf6b71ecda0d5af468d82ae62178f91d0cc7d"
    ),
    "fico/totals.csv": "60ba4af53f9e61dedad3a5c4246390e666760e7552c98b08084dd3abf6b73f13",
    "fico/transrisk_cdf_by_race_ssa.csv": (
        "04c9691aa4b9fad43cc9722bc35a7d3f3f02ae1d724d49ae9d3bbe153f5b4f67"
    ),
    "fico/transrisk_performance_by_race_ssa.csv": (
        "77af654ac4173978c3cdb3a9186becb12ec35666d9e34e5b666a6a3972692ff9"
    ),
}


def verified(path: str | Path, name: str) -> str | Path:
    """The path, unless the file is not byte for byte the published one of that name."""
    if (found := sha256(path)) != CHECKSUMS[name]:
        raise InputError(
            f"{path} is not the published {name}: its SHA-256 is {found}, not {CHECKSUMS[name]}. "
            "Replace it with the published file, or remove it to have it downloaded."
        )
    return path
