/* The files of an export. */
#ifndef CORDON_VERIFIER_EVIDENCE_FILES_H
#define CORDON_VERIFIER_EVIDENCE_FILES_H

enum export_file {
    FILE_RECORD,
    FILE_RECEIPT,
    /* From here on they are signed. */
    FILE_SIGNED_RECORD,
    FILE_SIGNED_RECEIPT,
    FILE_MANIFEST,
    FILE_CHECKPOINT,
    /* From here on they are lines of records, which only a run with intents has. */
    FILE_FLIGHT,
    FILE_TRAJECTORIES,
    FILE_COUNT
};

#define EXPORT_FILE_NAMES                                                                          \
    "record.json", "receipt.json", "record.dsse.json", "receipt.dsse.json", "manifest.dsse.json",  \
        "checkpoint.txt", "flight-recorder.jsonl", "trajectories.jsonl"

#endif
