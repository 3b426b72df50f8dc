"""Give each claim its verdict."""

from support.job import Job, run

from nashfair.tables.writing import write_csv
from support.judging import judged


def main(job: Job) -> None:
    write_csv(judged(job, 0), job.output[0])


if __name__ == "__main__":
    run(main)
