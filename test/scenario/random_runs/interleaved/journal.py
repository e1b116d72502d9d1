"""The committed entries of a run and its successors, read from SQLite behind the proxy's back.

The API would not do: it waits for the commit whose absence the test is looking for. An entry's
*position* counts through the whole line of runs.
"""

import json
import sqlite3

from harness import PATIENCE

NEW_ENTRIES = """SELECT run, seq, run_id, body FROM entries JOIN runs ON key = run
                 WHERE (run, seq) > (?, ?) ORDER BY run, seq"""
SETTINGS = "SELECT value FROM facts WHERE run = ? AND kind = 'config'"


class Journal:
    def __init__(self, data):
        self.path = data / "cordon.db"
        self.entries = []
        self.starts = {}  # The position of each run's first entry, by its id.
        self.inspected = {}  # Whether each run has an inspector, by its id.
        self.last = (0, 0)
        self.reader = None
        self.blocker = None

    def end(self):
        """Reads what has been committed, and returns the position of the next entry."""
        if self.reader is None:
            self.reader = sqlite3.connect(f"{self.path.as_uri()}?mode=ro", PATIENCE, uri=True)
        for key, seq, run_id, body in self.reader.execute(NEW_ENTRIES, self.last).fetchall():
            if run_id not in self.starts:
                self.starts[run_id] = len(self.entries)
                [[settings]] = self.reader.execute(SETTINGS, [key]).fetchall()
                self.inspected[run_id] = "inspector" in json.loads(settings)
            self.entries.append(json.loads(body))
            self.last = (key, seq)
        return len(self.entries)

    def place(self, position):
        """The id of an entry's run, and its seq."""
        run_id = [one for one, start in self.starts.items() if start <= position][-1]
        return run_id, position - self.starts[run_id]

    def has_inspector(self, first, last):
        """Whether every run between these positions has one."""
        runs = list(self.starts)
        start, end = (runs.index(self.place(position)[0]) for position in (first, last))
        return all(self.inspected[run_id] for run_id in runs[start : end + 1])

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
