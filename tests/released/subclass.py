"""A user's own subclass, which the pickles name."""

from nashfair import NashWelfarePostProcessor


class OwnPostProcessor(NashWelfarePostProcessor):
    pass
