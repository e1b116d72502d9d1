/* A user of the installed library: audit [SETTING=VALUE | PATH]...
 * Prints one line for each PATH, judged under the settings before it. */
#include <cordon/verify.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void give_pem(struct cordon_verifier *verifier, const char *path,
                     void (*take)(struct cordon_verifier *, const char *, size_t))
{
    char pem[4096];
    FILE *file = fopen(path, "r");

    if (file == NULL) {
        take(verifier, NULL, 0);
        return;
    }
    take(verifier, pem, fread(pem, 1, sizeof pem, file));
    (void)fclose(file);
}

static void judge(struct cordon_verifier *verifier, const char *path)
{
    int decision = (int)cordon_verify(verifier, path);

    printf("%d|%s|%s|%s\n", decision, cordon_verifier_reason(verifier),
           cordon_verifier_run_id(verifier), cordon_verifier_detail(verifier));
}

int main(int argc, char **argv)
{
    struct cordon_verifier *verifier = cordon_verifier_new();

    for (int i = 1; i < argc; i++) {
        if (strncmp(argv[i], "key=", 4) == 0)
            give_pem(verifier, argv[i] + 4, cordon_verifier_trust_key);
        else if (strncmp(argv[i], "checkpoint=", 11) == 0)
            cordon_verifier_require_checkpoint(verifier, argv[i] + 11);
        else if (strncmp(argv[i], "claim=", 6) == 0)
            cordon_verifier_require_claim(verifier, argv[i] + 6);
        else if (strncmp(argv[i], "sealed=", 7) == 0)
            cordon_verifier_require_sealed(verifier);
        else if (strncmp(argv[i], "witness=", 8) == 0)
            cordon_verifier_require_witness(verifier, argv[i] + 8);
        else if (strncmp(argv[i], "quorum=", 7) == 0)
            cordon_verifier_set_quorum(verifier, strtoul(argv[i] + 7, NULL, 10));
        else if (strncmp(argv[i], "log=", 4) == 0)
            cordon_verifier_require_log(verifier, argv[i] + 4);
        else if (strncmp(argv[i], "origin=", 7) == 0)
            cordon_verifier_require_log_origin(verifier, argv[i] + 7);
        else if (strncmp(argv[i], "authority=", 10) == 0)
            give_pem(verifier, argv[i] + 10, cordon_verifier_require_timestamp);
        else
            judge(verifier, argv[i]);
    }
    cordon_verifier_free(verifier);
    return 0;
}
