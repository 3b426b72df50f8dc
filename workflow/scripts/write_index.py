"""Put the replication on one page."""

from pathlib import Path

from support.job import job, load, load_shards, read_csv

from nashfair.display.rendering import pictures
from nashfair.paper.index import caveats, write_replication
from nashfair.tables.reading import sha256
from nashfair.tables.writing import set_aside

captions = {path.stem: path.read_text("utf-8") for path in map(Path, job.input.captions)}
pleiss = load("comparators")["calibrated_eq_odds"]
groups, trials = job.params.config["simulation"]["groups"], list(load_shards("trials"))
tables = [*job.input.tables, job.input.bearing, *job.input.figure4, *job.input.bargaining]
tables += job.input.policies
write_replication(
    job.output[0],
    {Path(path).stem: read_csv(path) for path in tables},
    pictures=pictures(job.input.figures),
    captions=captions,
    caveats=caveats(pleiss, groups, trials),
    checksums={Path(path).name: sha256(path) for path in job.input.data},
    config=job.params.config,
)
set_aside(job.params.obsolete)
