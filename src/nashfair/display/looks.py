"""How figures and pages show each policy: the methods, and those that only a simulation has."""

from nashfair.rules.methods import METHODS, Look

LOOKS = {name: method.look for name, method in METHODS.items()} | {
    "borrower": Look("Whenever the borrower gains", "#56B4E9", "X"),
    "flat": Look("One rate and cut-off", "#999999", "d"),
    "one_epoch": Look("Rates one epoch at a time", "#E69F00", "v", ":"),
    "lookahead": Look("Looking ahead", "#009E73", "<"),
    "bargain": Look("Bargaining", "#0072B2", "o"),
    "bargain_with_rival": Look("Bargaining, with a rival", "#CC79A7", "^", "-."),
    "most_income": Look("Most income", "#8C6D31", ">"),
}
