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
    #: UCI's zip archive.
    adult: str = "https://archive.ics.uci.edu/static/public/2/adult.zip"
    #: ProPublica's file.
    compas: str = (
        f"{_GITHUB}/propublica/compas-analysis/bafff5da3f2e45eca6c2d5055faad269defd135a"
        "/compas-scores-two-years.csv"
    )
    #: The folder of the three TransRisk tables.
    fico: str = (
        f"{_GITHUB}/fairmlbook/fairmlbook.github.io/a76b9802cd20d599ce0669ab60e4cd8ae14ddc79"
        "/code/creditscore/data/"
    )


@dataclass(frozen=True)
class Shards:
    #: The most runs in one job.
    replicates: Count = 1000
    #: The most splits in one job.
    splits: Count = 50


@dataclass(frozen=True)
class IncomeKeys:
    #: The standard deviation added to the 0/1 income label.
    noise: Positive = 0.25
    #: A population's lowest income.
    lowest: Positive = 100
    #: Its highest.
    highest: Positive = 1000


@dataclass(frozen=True)
class RequestKeys:
    #: The mean request, as a share of income.
    mean: Positive = 0.3
    #: Its standard deviation.
    spread: Size = 0.1
    #: The smallest share.
    lowest: Positive = 0.01
    #: The largest.
    highest: Positive = 1


@dataclass(frozen=True)
class LendingKeys:
    #: The bank's gain, as a share of a repaid loan.
    interest: Annotated[float, Meta(gt=0, le=2)] = PAPERS_TERMS["interest"]
    #: Its loss on a default.
    loss: PositiveShare = PAPERS_TERMS["loss"]
    #: The borrower's gain from a repaid loan.
    gain: Size = PAPERS_TERMS["gain"]
    #: Their loss on a default.
    harm: Size = PAPERS_TERMS["harm"]


@dataclass(frozen=True)
class Market:
    #: The interest rates that `bargain` may offer.
    rates: Several[Annotated[float, Meta(ge=0, le=2)]] = tuple(k / 20 for k in range(2, 11))
    #: The fall in score for each unit of rate above `interest` (β).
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
    #: Adult's columns for the SVM.
    features: Several[str] = (
        *("age", "education_num", "capital_gain", "capital_loss", "hours_per_week"),
        *("workclass", "marital_status", "occupation", "relationship", "sex"),
    )
    incomes: IncomeKeys = IncomeKeys()
    #: The income whose starting weight is 1.
    standing_unit: Positive = 1000
    requests: RequestKeys = RequestKeys()
    lending: LendingKeys = LendingKeys()
    bargain: Market = Market()
    #: Your own policies: names, and Python files that are run as code.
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
    #: Populations to tune the policies on.
    populations: Count = 200
    #: The bank's weights to try.
    institution_weights: Several[Share] = tuple(k / 20 for k in range(1, 20))
    #: Additions to `interest` to try as the flat rate.
    markups: Several[float] = (-0.01, 0, 0.01, 0.02, 0.03, 0.04, 0.05)
    #: Cut-offs to try with it.
    cutoffs: Several[float] = (-0.5, -0.4, -0.3, -0.2, -0.1, 0, 0.1)
    #: Steps in the planning grid. Time grows with their cube.
    steps: Annotated[int, Meta(ge=10)] = 50
    #: Named changes to `simulation` under which to bargain anew: `epochs`, `feedback`,
    #: `outcome_noise`, `lend_fraction`, `requests`, `lending` or `bargain`.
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
    #: Splits of COMPAS for its two claims.
    splits: Annotated[int, Meta(ge=2)] = 50
    tradeoff: Tradeoff = Tradeoff()
    bargaining: Bargaining = field(default_factory=Bargaining)


@dataclass(frozen=True, kw_only=True)
class Config(Shared):
    #: A folder of raw files, tried first.
    data_mirror: str | None = None
    #: Where to get them, in order.
    data_sources: tuple[Literal["publisher", "package"], ...] = ("publisher", "package")
    #: Seconds to wait for a silent server.
    data_timeout: Positive = 30
    publisher_urls: Publishers = Publishers()
    shards: Shards = Shards()
    simulation: Simulation = field(default_factory=Simulation)
    evidence: Evidence = field(default_factory=Evidence)
    study_defaults: Options = field(default_factory=Options)
    studies: dict[Name, Description] = field(default_factory=dict)
    #: Named changes that switch parts of NWP off.
    controls: Overrides = field(default_factory=dict)
    #: Named changes under which every claim is judged again.
    variants: Overrides = field(default_factory=dict)
