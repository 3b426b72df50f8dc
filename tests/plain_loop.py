"""The simulation of docs/method.md, one person at a time and with nothing from the library."""

from math import erf, exp, log, sqrt, tanh
from statistics import fmean, median


def gini(values):
    return sum(abs(a - b) for a in values for b in values) / (2 * len(values) * sum(values))


def run(policy, groups, margins, incomes, draws, *, world, nash):
    """Yield each epoch's metrics. `draws` has a (request, outcome, lottery) a person an epoch.

    A policy that is a function answers True, False or an interest rate.
    """
    people, names = range(len(incomes)), sorted(set(groups))
    interest, loss, gain, harm = vars(world.lending).values()
    income, capital = list(incomes), sum(incomes)
    boost, group_weight = [1.0] * len(income), dict.fromkeys(names, 1.0)
    strength = 1 if nash.goal == "profit" else nash.strength

    def weights():
        return [income[i] / 1000 * boost[i] * group_weight[groups[i]] for i in people]

    def bank_weight():
        share = nash.institution_weight
        return {"profit": 1, "welfare": share * (1 - gini(income))}.get(nash.goal, share)

    for epoch, drawn in enumerate(draws, start=1):
        weight, w_inst, budget = weights(), bank_weight(), world.lend_fraction * capital
        cases, queue, own_even, bank_even, overruled, accepted = [], [], [], [], 0, 0
        for i, (request, noise, lottery) in enumerate(drawn):
            margin = margins[i] + log(income[i] / incomes[i])
            p, epsilon = (1 + erf(margin / sqrt(2))) / 2, tanh(margin)
            loan = income[i] * min(max(0.3 + 0.1 * request, 0.01), 1)
            own = [income[i] + gain * loan, income[i] - harm * loan, income[i]]
            bank = [capital + interest * loan, capital - loss * loan, capital]
            for party, even in ((own, own_even), (bank, bank_even)):
                even.append(log(party[2] / party[1]) / log(party[0] / party[1]))
            if nash.reading == "expected":
                power = (1 - w_inst) * weight[i] / fmean(weight)
                nwp = [w_inst * len(income) * log(bank[k]) + power * log(own[k]) for k in range(3)]
                up, down = nwp[0] - nwp[2], nwp[1] - nwp[2]
                utility, most = p * up + (1 - p) * down, p * abs(up) + (1 - p) * abs(down)
            else:
                utility = w_inst * weight[i] * (bank[0] * own[0] - bank[1] * own[1])
                most = abs(utility)
            phi = (1 - strength) * epsilon + strength * (1 - abs(epsilon)) * utility / most
            if policy == "nwp":
                priority = utility / most if strength == 1 else phi / (1 - strength * abs(epsilon))
                approved = priority >= 0
            elif policy == "baseline":
                approved, priority = margin >= 0, p
            elif policy == "borrower":
                approved, priority = p >= own_even[-1], p
            else:
                approved, priority = policy(p, groups[i], lottery, income[i], epoch), p
            approved, rate = (True, approved) if type(approved) is float else (approved, interest)
            cases.append((loan, rate, margin, noise))
            overruled += approved != (margin >= 0)
            if approved and not (world.rival and margin >= 0 and rate > interest):
                accepted += 1
                if loan <= budget:
                    queue.append((-priority, request, i))

        granted, left = set(), budget
        for *_, i in sorted(queue):
            if cases[i][0] > left:
                break
            granted.add(i)
            left -= cases[i][0]
        good = []
        for i, (loan, offered, margin, noise) in enumerate(cases):
            rate = offered if i in granted else interest
            good.append(margin - world.price_response * (rate - interest) + noise > 0)
            if i in granted or (world.rival and margin >= 0):
                income[i] += (interest + gain - rate if good[i] else -harm) * loan
            if i in granted:
                capital += (rate if good[i] else -loss) * loan

        refusals = [(groups[i], i not in granted) for i in people if good[i]]
        grants = [(groups[i], i in granted) for i in people if not good[i]]
        if policy == "nwp" and nash.goal in ("mixed", "fairness") and not nash.group_blind:
            sign = -1 if median(own_even) > median(bank_even) else 1
            for g in names:
                group_weight[g] *= exp(sign * 0.5 * (excess(refusals, g) - excess(grants, g)))
            middle = exp(fmean(map(log, group_weight.values())))
            group_weight = {g: min(max(w / middle, 0.1), 10) for g, w in group_weight.items()}
        if policy == "nwp" and nash.goal in ("mixed", "welfare"):
            weight = weights()
            boost = [boost[i] * max(1, fmean(weight) / weight[i]) ** 0.3 for i in people]

        weight = weights()
        first, last = ([i for i in people if groups[i] == g] for g in (names[0], names[-1]))
        yield {
            "capital": capital,
            "mean_weight": fmean(weight),
            "weight_gini": gini(weight),
            "weight_ratio": fmean(weight[i] for i in last) / fmean(weight[i] for i in first),
            "mean_income": fmean(income),
            "income_gini": gini(income),
            "income_ratio": fmean(income[i] for i in last) / fmean(income[i] for i in first),
            "log_nwp": log(bank_weight() * capital)
            + sum(log(weight[i] * income[i]) for i in people),
            "welfare": fmean(log(income[i] / incomes[i]) for i in people),
            "overruled": overruled / len(people),
            "rationed": (accepted - len(granted)) / len(people),
            "lent": world.lend_fraction * (1 - left / budget),
            "accuracy": fmean((i in granted) == good[i] for i in people),
            "combined_error": sum(
                fmean(wrong for _, wrong in cases) for cases in (refusals, grants)
            ),
        }


def excess(cases, group):
    """A group's error rate, shrunk by five pseudo-cases, less everyone's."""
    pooled, own = fmean(wrong for _, wrong in cases), [wrong for g, wrong in cases if g == group]
    return (sum(own) + 5 * pooled) / (len(own) + 5) - pooled
