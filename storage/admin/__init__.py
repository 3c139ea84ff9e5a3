"""What admins keep: team versions, bindings, budgets, outcomes and the audit trail."""

from storage.database import Database


class Admin:
    def __init__(self, db: Database) -> None:
        self.db = db
