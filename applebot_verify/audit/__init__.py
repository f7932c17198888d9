"""What may Apple do with this page? See docs/publishers.md."""

from applebot_verify.audit.answers import Answer, Audit
from applebot_verify.audit.page_rules import audit
from applebot_verify.audit.robots import RobotsTxt

__all__ = ["Answer", "Audit", "RobotsTxt", "audit"]
