"""Every store, over one database."""

from storage.admin import Admin
from storage.approvals import Approvals
from storage.database import Database
from storage.deliveries import Deliveries
from storage.erasure import Erasure
from storage.files import Files
from storage.keys import Keys
from storage.leases import Leases
from storage.log import Log
from storage.results import Results
from storage.runs import Runs
from storage.schedules import Schedules
from storage.signals import Signals
from storage.states import States
from storage.threads import Threads


class Store:
    def __init__(self, db: Database) -> None:
        self.db = db
        self.admin = Admin(db)
        self.approvals = Approvals(db)
        self.deliveries = Deliveries(db)
        self.erasure = Erasure(db)
        self.files = Files(db)
        self.keys = Keys(db)
        self.leases = Leases(db)
        self.log = Log(db)
        self.results = Results(db)
        self.runs = Runs(db)
        self.schedules = Schedules(db)
        self.signals = Signals(db)
        self.states = States(db)
        self.threads = Threads(db)
