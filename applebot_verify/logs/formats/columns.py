"""What formats with a header of column names have in common."""

from collections.abc import Sequence

from applebot_verify.logs.formats.base import FIELDS, Entry, Hints, LogFormat
from applebot_verify.logs.formats.names import match_names, require_essentials
from applebot_verify.logs.markers import ColumnMarker


class ColumnFormat(LogFormat):
    lines_stand_alone = False

    def __init__(self, names: Sequence[str], delimiter: bytes, hints: Hints) -> None:
        found = match_names(names, hints)
        require_essentials(found, names, hints)
        if found.get("date") == found.get("time"):
            found.pop("date", None)
        self.marker = self.header_marker = ColumnMarker(delimiter)
        self._delimiter = delimiter
        self._width = len(names)
        self._columns = [
            names.index(found[field]) if field in found else -1
            for field in (*FIELDS, "date", "query")
        ]

    def read(self, line: bytes) -> Entry | None:
        cells = self._cells(line.rstrip(b"\r\n"))
        if len(cells) < self._width or any(cells[self._width :]):
            return None
        cells.append(b"")  # for the fields that have no column
        client, forwarded, user_agent, time, request, status, size, date, query = [
            cells[column] for column in self._columns
        ]
        if date and len(time) < 16:  # a clock without its day
            time = date + b" " + time
        if query not in (b"", b"-"):
            request += b"?" + query
        return client, forwarded, self._unescape(user_agent), time, request, status, size

    def _cells(self, line: bytes) -> list[bytes]:
        return line.split(self._delimiter)

    def _unescape(self, user_agent: bytes) -> bytes:
        return user_agent
