/* A user of the installed library: audit [key=FILE | checkpoint=FILE | claim=NAME | PATH]...
 * Prints one line for each PATH, judged under the settings before it. */
#include <cordon/verify.h>
#include <stdio.h>
#include <string.h>

static void trust(struct cordon_verifier *verifier, const char *path)
{
    char pem[4096];
    FILE *file = fopen(path, "r");

    if (file == NULL) {
        cordon_verifier_trust_key(verifier, NULL, 0);
        return;
    }
    cordon_verifier_trust_key(verifier, pem, fread(pem, 1, sizeof pem, file));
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
            trust(verifier, argv[i] + 4);
        else if (strncmp(argv[i], "checkpoint=", 11) == 0)
            cordon_verifier_require_checkpoint(verifier, argv[i] + 11);
        else if (strncmp(argv[i], "claim=", 6) == 0)
            cordon_verifier_require_claim(verifier, argv[i] + 6);
        else
            judge(verifier, argv[i]);
    }
    cordon_verifier_free(verifier);
    return 0;
}
