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
    /* From here on they are lines of records, in the order of their names. */
    FILE_CALLS,  /* Only a run that keeps content has it. */
    FILE_FLIGHT, /* Only a run with intents has these two. */
    FILE_TRAJECTORIES,
    FILE_COUNT,
    /* These two come from the log and an authority, and not from the run's journal. */
    FILE_PROOF = FILE_COUNT,
    FILE_TIMESTAMP,
    FILE_ANY_COUNT
};

#define EXPORT_FILE_NAMES                                                                          \
    "record.json", "receipt.json", "record.dsse.json", "receipt.dsse.json", "manifest.dsse.json",  \
        "checkpoint.txt", "calls.jsonl", "flight-recorder.jsonl", "trajectories.jsonl"

/* What others vouch for. An export may lack either, and its manifest lists neither. */
#define PROOF_FILE_NAME "checkpoint.tlog-proof"
#define TIMESTAMP_FILE_NAME "checkpoint.tsr"
#define ALL_FILE_NAMES EXPORT_FILE_NAMES, PROOF_FILE_NAME, TIMESTAMP_FILE_NAME

#define CONTENT_FOLDER "content"

#endif
