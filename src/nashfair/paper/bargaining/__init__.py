"""Our extension: lenders that look ahead, and bargain over the interest rate."""
