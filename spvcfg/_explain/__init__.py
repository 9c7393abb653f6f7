"""Recognises other programs' messages, and gives the manual of the rules behind them."""
