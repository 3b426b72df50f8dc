"""Write the numbers that Figure 4 draws."""

from support.job import job, read_csv, save

from nashfair.paper.claims import error_differences

save(error_differences(read_csv(job.input.metrics)))
