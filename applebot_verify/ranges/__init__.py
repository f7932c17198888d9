"""The second proof: the operator's published prefix list, and how it stays fresh."""

from applebot_verify.ranges.published import ListStatus, PublishedList

__all__ = ["ListStatus", "PublishedList"]
