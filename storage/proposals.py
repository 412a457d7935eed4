"""Every analysis, and what became of it."""

from dataclasses import replace
from datetime import datetime

from market.clock import Clock
from market.pairs import Pair
from storage.db import Database, Row
from storage.errors import Unreadable
from storage.outbox import Outbox
from storage.table import Codec, Table
from trading.model.notices import Notice
from trading.model.proposal import OPEN_STATES, Proposal, ProposalState

_CODEC = Codec(
    "proposals", Proposal, ("id", "state", "decided_at", "decided_by", "veto_seconds", "needs_tap")
)


class Proposals(Table):
    def __init__(self, db: Database, account: str, clock: Clock, outbox: Outbox) -> None:
        super().__init__(db, account, clock)
        self._outbox = outbox
        self.open: dict[int, Proposal] = {}  # pending or armed, kept at hand as every price is shown to them

    async def load(self) -> None:
        self.open = {card.id: card for card in await self.in_state(*OPEN_STATES)}

    async def save(self, proposal: Proposal) -> Proposal:
        """A new one gets its id. Read an old one in the same transaction, or another's change may be lost."""
        row = {"account": self._account, "pair": proposal.pair, "created_at": proposal.created_at}
        row |= _CODEC.values(proposal) | {"id": proposal.id or None, "body": _CODEC.body(proposal)}
        row["objector"] = proposal.objector
        row["caller"] = proposal.caller.key if proposal.caller else None
        row["strategy"] = proposal.strategy
        async with self._db.transaction():
            saved = replace(proposal, id=await self._db.upsert("proposals", row, returning="id"))
            self._db.after_commit(lambda: self._remember(saved))
        return saved

    def _remember(self, proposal: Proposal) -> None:
        self.open[proposal.id] = proposal
        if not proposal.is_open:
            del self.open[proposal.id]

    async def get(self, proposal_id: int) -> Proposal | None:
        return next(iter(await self._select("id = ?", proposal_id)), None)

    async def all(self) -> list[Proposal]:
        return await self._select("TRUE")

    async def in_state(self, *states: ProposalState) -> list[Proposal]:
        return await self._undecided(f"state IN ({', '.join('?' * len(states))})", *states)

    async def in_veto_window(self) -> list[Proposal]:
        return await self._undecided("veto_seconds IS NOT NULL")

    async def latest(self, pair: Pair, strategy: str | None = None) -> Proposal | None:
        where = "pair = ? AND (? IS NULL OR strategy = ?) ORDER BY id DESC LIMIT 1"
        return next(iter(await self._select(where, pair, strategy, strategy)), None)

    async def made_since(self, pair: Pair, strategy: str, since: datetime) -> list[Proposal]:
        """Newest first."""
        where = "currency = ? AND created_at >= ? AND pair = ? AND strategy = ? ORDER BY id DESC"
        return await self._select(where, pair.quote, since, pair, strategy)

    async def approved(self, by: str, since: datetime) -> list[Proposal]:
        return await self._select(
            "decided_by = ? AND decided_at >= ? AND state = ?", by, since, ProposalState.APPROVED
        )

    async def approvals(self, by: str, since: datetime) -> int:
        sql = """SELECT count(*) FROM proposals
            WHERE account = ? AND decided_by = ? AND decided_at >= ? AND state = ?"""
        return int(await self._db.value(sql, self._account, by, since, ProposalState.APPROVED))

    async def _undecided(self, where: str, *values: object) -> list[Proposal]:
        """One that cannot be read is withdrawn, with a notice, as /panic and the start need this list."""
        found = []
        for row in await self._rows(f"{where} ORDER BY id", *values):
            try:
                found.append(_CODEC.read(row, row["body"]))
            except Unreadable as error:
                sql = "UPDATE proposals SET state = ?, veto_seconds = NULL WHERE id = ?"
                async with self._db.transaction():
                    await self._db.rows(sql, ProposalState.FAILED, row["id"])
                    await self._outbox.post(Notice("damage", f"⚠️ Card #{row['id']} is withdrawn\n{error}"))
                self.open.pop(row["id"], None)
        return found

    async def _select(self, where: str, *values: object) -> list[Proposal]:
        return [_CODEC.read(row, row["body"]) for row in await self._rows(where, *values)]

    async def _rows(self, where: str, *values: object) -> list[Row]:
        return await self._db.rows(
            f"SELECT * FROM proposals WHERE account = ? AND {where}", self._account, *values
        )
