"""The keys of a whole config file: those of the paper's workflow, around the studies."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from msgspec import Meta

from nashfair.config.description import Description, Dynamics, Grid, Options, Shared
from nashfair.errors import InputError
from nashfair.keys import (
    Count,
    File,
    Name,
    Overrides,
    Positive,
    PositiveShare,
    Several,
    Share,
    Size,
)
from nashfair.rules.methods import METHODS
from nashfair.welfare.lending import PAPERS_TERMS

_GITHUB = "https://raw.githubusercontent.com"
#: The tables' names for policies that are not a user's own.
_BUILT_IN = (*METHODS, "borrower", "lookahead", "bargain", "most_income")


@dataclass(frozen=True)
class Publishers:
    #: The address of UCI's zip archive.
    adult: str = "https://archive.ics.uci.edu/static/public/2/adult.zip"
    #: The address of ProPublica's file.
    compas: str = (
        f"{_GITHUB}/propublica/compas-analysis/bafff5da3f2e45eca6c2d5055faad269defd135a"
        "/compas-scores-two-years.csv"
    )
    #: The address of the folder that holds the three TransRisk tables.
    fico: str = (
        f"{_GITHUB}/fairmlbook/fairmlbook.github.io/a76b9802cd20d599ce0669ab60e4cd8ae14ddc79"
        "/code/creditscore/data/"
    )


@dataclass(frozen=True)
class Shards:
    #: The most runs of the simulation in one job. Large populations get fewer.
    replicates: Count = 1000
    #: The most splits in one job.
    splits: Count = 50


@dataclass(frozen=True)
class IncomeKeys:
    #: The standard deviation added to the 0/1 income label.
    noise: Positive = 0.25
    #: The lowest income in each population.
    lowest: Positive = 100
    #: The highest income.
    highest: Positive = 1000


@dataclass(frozen=True)
class RequestKeys:
    #: The mean loan asked for, as a share of income.
    mean: Positive = 0.3
    #: Its standard deviation.
    spread: Size = 0.1
    #: The smallest share requested.
    lowest: Positive = 0.01
    #: The largest share requested.
    highest: Positive = 1


@dataclass(frozen=True)
class LendingKeys:
    #: The bank's gain on a repaid loan, as a share of it: 0.08 for 8%.
    interest: Annotated[float, Meta(gt=0, le=2)] = PAPERS_TERMS["interest"]
    #: The bank's loss on a default, as a share of the loan.
    loss: PositiveShare = PAPERS_TERMS["loss"]
    #: The borrower's gain from a repaid loan, as a share of it.
    gain: Size = PAPERS_TERMS["gain"]
    #: The borrower's loss on a default, as a share of the loan.
    harm: Size = PAPERS_TERMS["harm"]


@dataclass(frozen=True)
class Market:
    #: The interest rates that the policy `bargain` may offer.
    rates: Several[Annotated[float, Meta(ge=0, le=2)]] = tuple(k / 20 for k in range(2, 11))
    #: How much a borrower's score falls for each unit that their rate is above `interest` (β).
    price_response: Size = 0
    #: Whoever the SVM would approve can borrow elsewhere at `interest`.
    rival: bool = False


@dataclass(frozen=True)
class Simulation(Dynamics):
    population: Annotated[int, Meta(ge=2)] = 100
    replicates: Count = 1000
    lend_fraction: Positive = 1.0
    #: Races in Adult, drawn in equal numbers. Ratios are the last over the first.
    groups: Several[str] = ("White", "Black")
    #: The columns of Adult that the SVM sees.
    features: Several[str] = (
        *("age", "education_num", "capital_gain", "capital_loss", "hours_per_week"),
        *("workclass", "marital_status", "occupation", "relationship", "sex"),
    )
    incomes: IncomeKeys = IncomeKeys()
    #: The income at which a person's starting weight is 1.
    standing_unit: Positive = 1000
    requests: RequestKeys = RequestKeys()
    lending: LendingKeys = LendingKeys()
    bargain: Market = Market()
    #: Your own policies, each a name and a Python file. The file is run as code, like a Snakefile.
    policies: dict[Name, File] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, section in (("incomes", self.incomes), ("requests", self.requests)):
            if section.lowest > section.highest:
                raise InputError(f"`{name}.lowest` is above `{name}.highest`.")
        if self.lending.harm * self.requests.highest >= 1:
            raise InputError(
                "`lending.harm` times `requests.highest` must be below 1, or a default would "
                "leave no income."
            )
        if not 2 <= len(self.groups) <= self.population:
            raise InputError("There must be two `groups` or more, and a `population` for them all.")
        if taken := sorted(set(self.policies).intersection(_BUILT_IN)):
            raise InputError(f"`policies.{taken[0]}` has a built-in policy's name. Choose another.")


@dataclass(frozen=True)
class Tradeoff(Grid):
    strengths: Several[Share] = (0.25, 0.5, 0.75, 1)


@dataclass(frozen=True)
class Bargaining:
    #: How many populations of training rows the bargaining policies are tuned on.
    populations: Count = 200
    #: The bank's weights to try, of which the Nash bargain picks one.
    institution_weights: Several[Share] = tuple(k / 20 for k in range(1, 20))
    #: What may be added to `interest` to make the best flat rate.
    markups: Several[float] = (-0.01, 0, 0.01, 0.02, 0.03, 0.04, 0.05)
    #: The thresholds on the score to try with the flat rate.
    cutoffs: Several[float] = (-0.5, -0.4, -0.3, -0.2, -0.1, 0, 0.1)
    #: How fine the grid of backward induction is. Time grows with its cube.
    steps: Annotated[int, Meta(ge=10)] = 50
    #: Named overrides of `simulation`, in each of which the parties bargain anew. They may change
    #: `epochs`, `feedback`, `outcome_noise`, `lend_fraction`, `requests`, `lending` and `bargain`.
    worlds: Overrides = field(
        default_factory=lambda: {
            "rival": {"simulation": {"bargain": {"rival": True}}},
            "no_feedback": {"simulation": {"feedback": 0}},
            "12_epochs": {"simulation": {"epochs": 12}},
            "price_response": {"simulation": {"bargain": {"price_response": 1}}},
            "binding_budget": {"simulation": {"lend_fraction": 0.03}},
        }
    )


@dataclass(frozen=True)
class Evidence:
    #: How many splits of COMPAS its two claims are judged on.
    splits: Annotated[int, Meta(ge=2)] = 50
    tradeoff: Tradeoff = Tradeoff()
    bargaining: Bargaining = field(default_factory=Bargaining)


@dataclass(frozen=True, kw_only=True)
class Config(Shared):
    #: A folder that holds the raw files. It is tried first.
    data_mirror: str | None = None
    #: Where to get the raw files, in order.
    data_sources: tuple[Literal["publisher", "package"], ...] = ("publisher", "package")
    #: Seconds of silence after which a server is given up.
    data_timeout: Positive = 30
    publisher_urls: Publishers = Publishers()
    shards: Shards = Shards()
    simulation: Simulation = field(default_factory=Simulation)
    evidence: Evidence = field(default_factory=Evidence)
    study_defaults: Options = field(default_factory=Options)
    studies: dict[Name, Description] = field(default_factory=dict)
    #: Named overrides of this config that switch parts of NWP off.
    controls: Overrides = field(default_factory=dict)
    #: Named overrides of this config, under each of which every claim is judged again.
    variants: Overrides = field(default_factory=dict)
