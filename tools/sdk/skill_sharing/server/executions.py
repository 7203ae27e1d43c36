"""Stores the provider's executions in its database."""

import json
from dataclasses import astuple, dataclass
from datetime import UTC, datetime
from time import time
from typing import Any

from skill_sharing import jsontext
from skill_sharing.generated.models import ExecutionStatus
from skill_sharing.server.database import Database, Format

FORMAT = Format(
    "executions",
    application_id=0x536B4578,
    version=1,
    tables="""
    CREATE TABLE executions (
        id TEXT PRIMARY KEY,
        skill_id TEXT NOT NULL,
        owner TEXT,
        status TEXT NOT NULL,
        request TEXT,
        outcome TEXT,
        created_at REAL NOT NULL,
        updated_at REAL NOT NULL,
        deadline REAL NOT NULL
    );
    CREATE INDEX executions_by_age ON executions (updated_at);
    """,
)


@dataclass(frozen=True)
class Record:
    id: str
    skill_id: str
    owner: str | None
    status: ExecutionStatus
    request: str | None
    """The inputs and the context as JSON. They are erased once the execution is final."""
    outcome: str | None
    """The reply's `output` or `error` as a JSON object. It is None until the execution is final."""
    created_at: float
    updated_at: float
    deadline: float

    def response(self) -> dict[str, Any]:
        timestamps = {"created_at": _iso(self.created_at), "updated_at": _iso(self.updated_at)}
        if self.outcome:
            timestamps["completed_at"] = timestamps["updated_at"]
        head = {"execution_id": self.id, "status": self.status, "skill_id": self.skill_id}
        outcome: dict[str, Any] = json.loads(self.outcome or "{}")
        return head | outcome | {"timestamps": timestamps}


class Executions:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def add(self, record: Record) -> None:
        await self._database.execute(
            "INSERT INTO executions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", *astuple(record)
        )

    async def get(self, execution_id: str) -> Record | None:
        rows = await self._database.execute("SELECT * FROM executions WHERE id = ?", execution_id)
        return Record(*rows[0]) if rows else None

    async def unfinished(self) -> list[Record]:
        rows = await self._database.execute(
            "SELECT * FROM executions WHERE outcome IS NULL ORDER BY created_at"
        )
        return [Record(*row) for row in rows]

    async def mark_running(self, execution_id: str) -> None:
        statement = "UPDATE executions SET status = 'running', updated_at = ? WHERE id = ?"
        await self._database.execute(statement, time(), execution_id)

    async def finish(self, execution_id: str, status: ExecutionStatus, outcome: dict[str, Any]) -> None:
        statement = (
            "UPDATE executions SET status = ?, outcome = ?, request = NULL, updated_at = ? WHERE id = ?"
        )
        await self._database.execute(statement, status, jsontext.dumps(outcome), time(), execution_id)

    async def forget_before(self, moment: float) -> None:
        await self._database.execute(
            "DELETE FROM executions WHERE updated_at < ? AND outcome IS NOT NULL", moment
        )


def _iso(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
