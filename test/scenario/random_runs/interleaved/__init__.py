"""Random runs in which many calls wait at once, because every mock holds its answers.

| File         | Its job                                                              |
|--------------|----------------------------------------------------------------------|
| generator.py | Picks each step from the seed: an action, or the release of an answer |
| features/    | The actions and the mocks, a file for each feature of the proxy       |
| stage.py     | The proxy, its run, and the calls that are under way                  |
| streams.py   | The event streams with which the mocks answer                         |
| marks.py     | The unique marker in each text, and who received it                   |
| promises.py  | What must hold of every marker that was received                      |
| poison.py    | Who holds which poison, by the markers that have arrived              |
| owners.py    | What must hold of every context, task and session                     |
| journal.py   | The committed entries, read from the database                         |
| exports.py   | Verified exports, and the outages that they record                    |
| wire.py      | The clients' and the mocks' sockets, all on one thread                |
"""
