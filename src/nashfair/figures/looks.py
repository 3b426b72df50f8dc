"""How figures and pages show each policy: the methods, and those that only a simulation has."""

from nashfair.policies.methods import METHODS, Look

LOOKS = {name: method.look for name, method in METHODS.items()} | {
    "borrower": Look("Whenever the borrower gains", "#56B4E9", "X"),
}
