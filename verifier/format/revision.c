#include "verifier/format/revision.h"

const struct revision_traits revisions[REVISION_COUNT] = {
    [REVISION_1_2] = {.name = "1.2"},
    [REVISION_1_3] = {.name = "1.3", .authority_digest = true},
    [REVISION_2_0] = {.name = "2.0", .authority_digest = true},
    [REVISION_2_1] = {.name = "2.1",
                      .authority_digest = true,
                      .code_registry = true,
                      .refused_uncounted = true},
};

bool refusal_code_is_well_formed(const char *code, size_t len)
{
    for (size_t i = 0; i < len; i++) {
        bool may_follow = code[i] == '_' || (code[i] >= '0' && code[i] <= '9');

        if ((code[i] < 'a' || code[i] > 'z') && (i == 0 || !may_follow))
            return false;
    }
    return len > 0;
}
