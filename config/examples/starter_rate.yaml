# A policy of your own in the paper's simulation. See docs/your-policy.md.
simulation:
  policies: {starter_rate: config/examples/starter_rate.py}
