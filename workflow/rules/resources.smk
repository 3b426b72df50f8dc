# Memory and run time that follow a job's size, and grow with each retry.


def memory_for_inputs(factor):
    """Megabytes: the interpreter and its libraries, plus a multiple of the input files' size."""
    return lambda w, input, attempt: int(attempt * (600 + factor * input.size_mb))


def minutes_for_inputs(per_mb):
    return lambda w, input, attempt: int(attempt * (10 + per_mb * input.size_mb))


def shard_size(w):
    start, stop = w.shard.split("-")
    return int(stop) - int(start)


def memory_for_splits(w, input, attempt):
    """Megabytes for a job that keeps every row's scores for each split of its shard."""
    return int(attempt * (600 + (10 + shard_size(w)) * input.size_mb))


def minutes_for_splits(w, input, attempt):
    slow = described(w.run, w.study).svm.kernel == "rbf"
    return int(attempt * (10 + shard_size(w) * input.size_mb * (10 if slow else 0.2)))


def memory_for_replicates(w, attempt):
    """Megabytes: one replicate's working arrays, the shard's people, and its metrics."""
    simulation = PLAN.config(w.get("run", MAIN))["simulation"]
    people, kept = simulation["population"], 2000 * (simulation["epochs"] + 1)
    return int(attempt * (400 + (500 * people + shard_size(w) * (40 * people + kept)) / 1e6))


def minutes_for_replicates(w, attempt):
    simulation = PLAN.config(w.get("run", MAIN))["simulation"]
    decisions = shard_size(w) * simulation["population"] * simulation["epochs"]
    return int(attempt * (10 + decisions / 1e6))


def minutes_for_classifier(w, attempt):
    return attempt * (60 if PLAN.config(w.run)["svm"]["kernel"] == "rbf" else 10)


def memory_for_terms(w, attempt):
    """Megabytes: the training populations, and a table for each epoch of each world."""
    wanted = PLAN.settings("settle_terms")
    tables = sum(world["epochs"] for world in wanted["worlds"]) + 100
    people = wanted["population"] * (wanted["populations"] + 40)
    return int(attempt * (400 + (20 * people + 50 * tables * wanted["steps"] ** 2) / 1e6))


def minutes_for_terms(w, attempt):
    wanted = PLAN.settings("settle_terms")
    people = wanted["population"] * wanted["populations"] * len(wanted["institution_weights"])
    epochs = sum(world["epochs"] for world in wanted["worlds"])
    return int(attempt * (10 + epochs * (people + wanted["steps"] ** 3) / 1e7))
