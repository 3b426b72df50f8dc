"""Rules, the methods that fit them, and the policy that takes a case to its decision."""
