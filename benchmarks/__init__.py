"""Speed against peers, and memory at scale. See docs/performance.md."""
