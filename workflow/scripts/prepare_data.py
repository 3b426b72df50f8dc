"""Make one plain table from a data set's raw files."""

from support.job import job, save

from nashfair.paper import datasets

save(getattr(datasets, job.params.dataset)(*job.input))
