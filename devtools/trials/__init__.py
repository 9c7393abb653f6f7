"""Campaigns that measure spvcfg against the oracles. The tests run samples of each."""
