"""Find the rows of Adult that belong to the simulated groups."""

from support.job import job, read_csv, save, settings

from nashfair.paper.applicants import applicants

adult, groups = read_csv(job.input.adult), settings["groups"]
save({part: applicants(adult, part, groups) for part in ("train", "test")})
