"""What readers call each method."""

METHODS = {
    "svm": "SVM",
    "baseline": "Your score",
    "nwp": "NWP",
    "nwp_blind": "NWP, group-blind",
    "nwp_balanced": "NWP, balanced",
    "calibrated_eq_odds": "Calibrated equalized odds",
    "eq_odds": "Equalized odds",
    "borrower": "Whenever the borrower gains",
}
