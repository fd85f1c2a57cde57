"""Operator dumps of CANN, the Ascend runtime."""
