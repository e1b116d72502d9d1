"""The committed entries of a run and its successors, read from SQLite behind the proxy's back.

The API would not do: it waits for the commit whose absence the test is looking for. An entry's
*position* counts through the whole line of runs.
"""

import json
import sqlite3

from harness import PATIENCE

NEW_ENTRIES = """SELECT run, seq, run_id, body FROM entries JOIN runs ON key = run
                 WHERE (run, seq) > (?, ?) ORDER BY run, seq"""


class Journal:
    def __init__(self, data):
        self.path = data / "cordon.db"
        self.entries = []
        self.starts = {}  # The position of each run's first entry, by its id.
        self.last = (0, 0)
        self.reader = None
        self.blocker = None

    def end(self):
        """Reads what has been committed, and returns the position of the next entry."""
        if self.reader is None:
            self.reader = sqlite3.connect(f"{self.path.as_uri()}?mode=ro", PATIENCE, uri=True)
        for key, seq, run_id, body in self.reader.execute(NEW_ENTRIES, self.last).fetchall():
            self.starts.setdefault(run_id, len(self.entries))
            self.entries.append(json.loads(body))
            self.last = (key, seq)
        return len(self.entries)

    def place(self, position):
        """The id of an entry's run, and its seq."""
        run_id = [one for one, start in self.starts.items() if start <= position][-1]
        return run_id, position - self.starts[run_id]

    def block_commits(self):
        self.blocker = sqlite3.connect(self.path, PATIENCE, isolation_level=None)
        self.blocker.execute("BEGIN IMMEDIATE")

    def allow_commits(self):
        if self.blocker is not None:
            self.blocker.close()
            self.blocker = None

    def close(self):
        """The reader goes last and cannot write, so a crash's log is left for the proxy."""
        self.allow_commits()
        if self.reader is not None:
            self.reader.close()
            self.reader = None
