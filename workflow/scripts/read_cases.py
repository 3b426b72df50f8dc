"""Read a study's table, and check its outcomes, groups and features or score."""

from support.job import save, settings

from nashfair.cases.cases import read_cases

save(read_cases(*settings))
